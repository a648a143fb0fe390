// Joins the page's components. Each says what it is looking at, and shows what the player has sent for that.

import { Session } from "./base/session.js";
import { Ask } from "./shell/ask.js";
import { Buttons } from "./shell/buttons.js";
import { Controls } from "./viewport/controls.js";
import { Gallery } from "./shell/gallery.js";
import { watchKeys } from "./shell/keys.js";
import { Layout } from "./base/layout.js";
import { Notices } from "./shell/notices.js";
import { Playback } from "./shell/playback.js";
import { Conflict } from "./editing/conflict.js";
import { SceneDocument } from "./editing/document.js";
import { watchDrops } from "./editing/drops.js";
import { Palette } from "./editing/palette.js";
import { Properties } from "./editing/properties.js";
import { SceneText } from "./editing/text.js";
import { Graph } from "./graph/graph.js";
import { Inspector } from "./inspector/inspector.js";
import { Why } from "./inspector/why.js";
import { Axis } from "./time/axis.js";
import { CurveEditor } from "./time/curve.js";
import { Plots } from "./time/plots.js";
import { Timeline } from "./time/timeline.js";
import { Viewport } from "./viewport/viewport.js";

const session = new Session();
const axis = new Axis(session);
const controls = new Controls(session);
session.start([
  ...[Layout, Playback, Buttons, Notices, Ask, Gallery, Inspector, Why, Graph].map((Component) => new Component(session)),
  ...[SceneDocument, Palette, Properties, SceneText, Conflict].map((Component) => new Component(session)),
  controls,
  new Viewport(session, controls),
  axis,
  ...[Plots, Timeline, CurveEditor].map((Component) => new Component(session, axis)),
]);
watchKeys();
watchDrops(session);
