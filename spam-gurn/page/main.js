// Joins the page's parts. Each says what it is looking at, and shows what the player has sent for that.

import { Session } from "./base/session.js";
import { Ask } from "./frame/ask.js";
import { Buttons } from "./frame/buttons.js";
import { Gallery } from "./frame/gallery.js";
import { watchKeys } from "./frame/keys.js";
import { Layout } from "./frame/layout.js";
import { Notices } from "./frame/notices.js";
import { Transport } from "./frame/transport.js";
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
  ...[Layout, Transport, Buttons, Notices, Ask, Gallery, Inspector, Why, Graph].map((Part) => new Part(session)),
  pendulum,
  new Viewport(session, pendulum),
  axis,
  new Plots(session, axis),
  new Timeline(session, axis),
]);
watchKeys();
