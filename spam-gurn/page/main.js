// Joins the page's parts, and draws when there is something new.

import { Buttons } from "./buttons.js";
import { element } from "./canvas.js";
import { connect } from "./connection.js";
import { Controls, announce } from "./controls.js";
import { watchHands } from "./gestures.js";
import { makePlots } from "./plots.js";
import { Sketches } from "./sketches.js";
import { Stage } from "./stage.js";

/** @import {Sample, Status, Update, Welcome} from "./connection.js" */
/** @import {Plot} from "./plots.js" */

/** The seconds across a plot, at normal speed or below. */
const SPAN = 10;
const MOST_SAMPLES = 20_000;

/** @type {Welcome | null} */
let scene = null;
/** @type {Status | null} */
let status = null;
/** @type {Sample[]} */
let samples = [];
/** @type {Plot[]} */
let plots = [];
let drawingIsDue = false;

const send = connect({ welcome, update, lost: () => announce("The connection is lost. Is spam still running?", true) });
const stage = new Stage();
const sketches = new Sketches();
const buttons = new Buttons(send);
const controls = new Controls(send);
const hands = watchHands(stage, send);
for (const event of ["resize", "keydown", "keyup", "click"]) addEventListener(event, redraw);
matchMedia("(prefers-color-scheme: light)").onchange = redraw;

/** @param {Welcome} message */
function welcome(message) {
  [scene, status, samples, plots] = [message, null, [], makePlots(message.columns)];
  document.title = `${scene.scene} · SPAM`;
  element("scene", HTMLElement).textContent = scene.scene;
  element("stage", HTMLElement).hidden = scene.reach === null;
  for (const part of [element("help", HTMLElement), ...stage.handles]) part.hidden = !scene.takes_gestures;
  buttons.make(scene.buttons);
  stage.reach = scene.reach ?? 1;
}

/** @param {Update} message */
function update(message) {
  if (message.status.run !== status?.run) samples = [];
  status = message.status;
  samples.push(...message.samples);
  const oldest = status.time - span();
  samples.splice(0, Math.max(samples.findIndex(({ time }) => time > oldest) - 1, samples.length - MOST_SAMPLES, 0));
  element("modes", HTMLElement).hidden = !(scene?.takes_gestures && status.ghosts[1]);
  sketches.update(status.pictures, status.time);
  buttons.show(status.lit);
  controls.show(status);
  redraw();
}

/** @returns {number} */
function span() {
  return SPAN * Math.max(1, status?.speed ?? 1);
}

function redraw() {
  if (drawingIsDue) return;
  drawingIsDue = true;
  requestAnimationFrame(() => {
    drawingIsDue = false;
    if (status) stage.draw(status, samples, hands, controls.blending);
    sketches.draw();
    for (const plot of plots) plot.draw(samples, span());
  });
}
