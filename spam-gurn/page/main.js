// Joins the page's components. Each says what it is looking at, and shows what the player has sent for that.

import { Session } from "./base/session.js";
import { Ask } from "./shell/ask.js";
import { Buttons } from "./shell/buttons.js";
import { Gallery } from "./shell/gallery.js";
import { watchKeys } from "./shell/keys.js";
import { Layout } from "./shell/layout.js";
import { Notices } from "./shell/notices.js";
import { Playback } from "./shell/playback.js";
import { Graph } from "./graph/graph.js";
import { Inspector } from "./inspector/inspector.js";
import { Why } from "./inspector/why.js";
import { Axis } from "./time/axis.js";
import { Plots } from "./time/plots.js";
import { Timeline } from "./time/timeline.js";
import { Pendulum } from "./viewport/pendulum.js";
import { Viewport } from "./viewport/viewport.js";

const session = new Session();
const axis = new Axis(session);
const pendulum = new Pendulum(session);
session.start([
  ...[Layout, Playback, Buttons, Notices, Ask, Gallery, Inspector, Why, Graph].map((Component) => new Component(session)),
  pendulum,
  new Viewport(session, pendulum),
  axis,
  new Plots(session, axis),
  new Timeline(session, axis),
]);
watchKeys();
