// The plotted actuators against time. Those of one unit, or with none and of one name, share a plot.

import { clearCanvas, colour, disc, line, write } from "../base/canvas.js";
import { Keyed, setChildren, button, control, make, byId, setText, svg } from "../base/dom.js";
import { label, ownName, shown, ticks } from "../base/format.js";
import { distinctName } from "../base/names.js";
import { ARROWS } from "../base/pointer.js";

/** @import {Curve, Line, Scale, Watch} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */
/** @import {Axis} from "./axis.js" */

const SERIES_COLOURS = 8;

/** Above and below a curve, in pixels. */
const MARGIN = 8;

/** A canvas starts so far left of the time axis, for its scale. The style sheet has the same figure. */
const SCALE = 48;

/** The dashes of each pinned run. */
const DASHES = [[6, 3], [2, 3], [10, 4], [8, 3, 2, 3], [1, 5], [14, 3], [4, 7], [8, 3, 2, 3, 2, 3]];

export class Plots {
  /** @type {Keyed<Plot>} */
  #plots = new Keyed();
  /** @type {Keyed<HTMLElement>} */
  #runs = new Keyed();
  #session;
  #axis;

  /**
   * @param {Session} session
   * @param {Axis} axis
   */
  constructor(session, axis) {
    this.#session = session;
    this.#axis = axis;
    control("export").onclick = () => {
      const [from, to] = axis.isMoved ? [axis.from, axis.from + axis.span] : [-1e14, 1e14];
      // The columns are in the order that `spam run` gives them.
      const recorded = session.broadcast?.scene.recorded.filter((name) => session.plotted.includes(name)) ?? [];
      session.send({ Export: { actuators: [...new Set([...recorded, ...session.plotted])], from, to } });
    };
  }

  /** @param {Partial<Watch>} watch */
  watch(watch) {
    watch.shows_plots = !byId("plots").hidden;
  }

  show() {
    const { plots: sent } = this.#session.frame;
    if (byId("plots").hidden || !sent) return;
    const groups = [...Map.groupBy(sent.curves, (it) => (isStepSize(it) ? "step size" : it.unit ? `in ${it.unit}` : `of ${ownName(it.actuator)}`)).values()];
    const plots = this.#plots.update(groups, (curves) => JSON.stringify(curves.map((it) => it.name)), (curves) => new Plot(this.#session, this.#axis, curves, sent.curves.map((it) => it.name)));
    setChildren(byId("plots"), plots.map((plot) => plot.element));
    control("export").disabled = plots.length === 0;
    byId("plots").classList.toggle("empty", plots.length === 0);
    plots.forEach((plot, index) => plot.draw(groups[index], sent));
    const labels = [sent.previous, ...sent.pinned];
    setChildren(byId("runs"), this.#runs.update(labels, (it, index) => `${index} ${it}`, (it, index) => this.#run(it, index - 1)));
  }

  /** @type {(text: string | null, pin: number) => HTMLElement} The run before has no place among the pinned ones. */
  #run(text, pin) {
    const sample = svg("svg", { viewBox: "0 0 24 8" }, svg("path", { d: "M0 4h24", "stroke-dasharray": DASHES[pin]?.join(" ") ?? "none" }));
    const unpin = pin < 0 ? [] : [button(`Unpin ${text}`, "icon quiet", () => this.#session.send({ Unpin: pin }), "×")];
    const title = `${pin < 0 ? "The run before" : "A pinned run"}: ${text}`;
    return make("span", { className: pin < 0 ? "run previous" : "run", hidden: text === null, title }, sample, make("span", { className: "name" }, text ?? ""), ...unpin);
  }
}

/** @type {(curve: Curve) => boolean} A solver's steps range over many powers of ten. */
const isStepSize = ({ name }) => name.endsWith(".step_size");

class Plot {
  #canvas = make("canvas", { role: "img", tabIndex: 0 });
  #readouts;
  #axis;

  /**
   * @param {Session} session
   * @param {Axis} axis
   * @param {Curve[]} curves
   * @param {string[]} names Of all curves.
   */
  constructor(session, axis, curves, names) {
    this.#axis = axis;
    this.#readouts = curves.map(() => make("output", { ariaLive: "off" }));
    const entries = curves.map(({ actuator, name }, index) => {
      const title = button(name, "name quiet", () => session.pick(actuator), distinctName(name, names));
      const entry = make("div", { className: "entry" }, title, this.#readouts[index], button(`Stop plotting ${actuator}`, "icon quiet", () => session.togglePlot(actuator), "×"));
      entry.style.setProperty("--shade", `var(--series-${index % SERIES_COLOURS})`);
      return entry;
    });
    this.#canvas.ariaLabel = `Plot of ${curves.map((it) => it.name).join(", ")}. Left and right move the reading cursor.`;
    this.#canvas.onkeydown = (event) => {
      const by = ARROWS[event.key]?.[0];
      if (!by) return;
      event.preventDefault();
      axis.moveCursor(event.shiftKey ? 10 * by : by);
    };
    // Values that change with each frame would never let a screen reader finish.
    this.#canvas.onfocus = this.#canvas.onblur = ({ type }) => this.#readouts.forEach((it) => (it.ariaLive = type === "focus" ? "polite" : "off"));
    this.element = make("div", { className: "lane plot" }, make("div", { className: "gutter" }, ...entries), this.#canvas);
    axis.panZoom(this.#canvas, SCALE);
  }

  /**
   * @param {Curve[]} curves
   * @param {Scale} scale
   */
  draw(curves, scale) {
    const [context, axis, height] = [clearCanvas(this.#canvas), this.#axis, this.#canvas.clientHeight];
    context.translate(SCALE, 0);
    axis.drawGrid(context);
    const isLogarithmic = isStepSize(curves[0]);
    const level = isLogarithmic ? Math.log10 : Number;
    const levelsOf = (/** @type {Line} */ { low, heights }) => heights.map((above) => level(low + above));
    const [own, earlier] = [curves, curves.flatMap((it) => it.earlier)].map((lines) => lines.flatMap(levelsOf).filter(Number.isFinite));
    const [low, high] = widened(extent(own, isLogarithmic), earlier);
    curves.forEach((curve, index) => setText(this.#readouts[index], readoutOf(curve)));
    const [toX, toY] = [axis.placing(scale), (/** @type {number} */ it) => MARGIN + ((high - it) / (high - low)) * (height - 2 * MARGIN)];
    const marks = ticks(low, high, height / 20, Number(isLogarithmic));
    for (const y of marks.map((mark) => Math.floor(toY(mark)) + 0.5)) line(context, [[0, y], [axis.width, y]], colour("grid"), 1);
    for (const mark of marks) write(context, label(isLogarithmic ? 10 ** mark : mark), [-6, toY(mark)], colour("faint"), "right", SCALE - 8);
    context.beginPath();
    context.rect(0, 0, axis.width, height);
    context.clip();
    const known = curves.map((it) => (it.known ?? [0, 0]).map(toX));
    const isPartial = axis.drawUnknown(context, [Math.max(...known.map(([first]) => first)), Math.min(...known.map(([, last]) => last))]);
    this.element.classList.toggle("partial", isPartial);
    /** @type {(drawn: Line, style: string, width: number) => void} */
    const stroke = (drawn, style, width) => {
      /** @type {[number, number][]} */
      const corners = levelsOf(drawn).map((it, corner) => [toX(drawn.places[corner]), toY(it)]);
      line(context, corners.filter(([, y]) => Number.isFinite(y)), style, width);
    };
    curves.forEach((curve, index) => {
      const style = colour(`series-${index % SERIES_COLOURS}`);
      curve.earlier.forEach((drawn, run) => {
        context.save();
        Object.assign(context, { globalAlpha: run === 0 ? 0.35 : 0.7, lineCap: "butt" }).setLineDash(DASHES[run - 1] ?? []);
        stroke(drawn, style, 1.2);
        context.restore();
      });
      stroke(curve, style, 1.5);
      const x = axis.pointed === null ? (curve.places.length === 1 ? toX(curve.places[0]) : null) : axis.toX(axis.pointed);
      if (curve.readout && x !== null) disc(context, [x, toY(level(curve.readout[0]))], 3, style);
    });
  }
}

/** @type {(curve: Curve) => string} With the digits that tell apart what is in view. What is only read from the line has fewer. */
function readoutOf({ readout, unit, heights }) {
  if (!readout) return "–";
  const [[value, isExact], range] = [readout, heights.reduce((a, b) => Math.max(a, b), 0)];
  const count = Math.min(12, Math.max(5, Math.ceil(Math.log10(Math.abs(value) / range)) + 5 || 0));
  return `${isExact ? shown(value, count) : `≈${shown(value, count - 2)}`} ${unit ?? ""}`.trim();
}

/** @type {(own: [number, number], earlier: number[]) => [number, number]} An earlier run that blew up must not flatten this one. */
function widened([low, high], earlier) {
  const near = earlier.map((it) => Math.min(high + 2 * (high - low), Math.max(low - 2 * (high - low), it)));
  return [near.reduce((a, b) => Math.min(a, b), low), near.reduce((a, b) => Math.max(a, b), high)];
}

/** @type {(levels: number[], isLogarithmic: boolean) => [number, number]} What is constant but for rounding is drawn flat. */
function extent(levels, isLogarithmic) {
  if (levels.length === 0) return [-1, 1];
  const [low, high] = [levels.reduce((a, b) => Math.min(a, b)), levels.reduce((a, b) => Math.max(a, b))];
  if (isLogarithmic) return [Math.floor(low), Math.floor(high) + 1];
  const size = Math.max(-low, high);
  const margin = high - low > 1e-7 * size ? 0 : 0.1 * size || 1;
  return [low - margin, high + margin];
}
