// The plotted actuators against time. Those of one unit, or with none and of one name, share a plot.

import { clearCanvas, colour, disc, line, write } from "../base/canvas.js";
import { Keyed, setChildren, button, control, make, byId, setText } from "../base/dom.js";
import { label, ownName, shown, ticks } from "../base/format.js";

/** @import {Curve, Scale, Watch} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */
/** @import {Axis} from "./axis.js" */

const SERIES_COLOURS = 8;

/** Above and below a curve, in pixels. */
const MARGIN = 8;

/** A canvas starts so far left of the time axis, for its scale. The style sheet has the same figure. */
const SCALE = 48;

export class Plots {
  /** @type {Keyed<Plot>} */
  #plots = new Keyed();
  #session;
  #axis;

  /**
   * @param {Session} session
   * @param {Axis} axis
   */
  constructor(session, axis) {
    this.#session = session;
    this.#axis = axis;
    control("export").onclick = () => session.send({ Export: { actuators: session.plotted, from: axis.from, to: axis.from + axis.span } });
  }

  /** @param {Watch} watch */
  watch(watch) {
    watch.shows_plots = !byId("plots").hidden;
  }

  show() {
    const { plots: sent } = this.#session.frame;
    if (byId("plots").hidden || !sent) return;
    const groups = [...Map.groupBy(sent.curves, (it) => (isStepSize(it) ? "step size" : it.unit ? `in ${it.unit}` : `of ${ownName(it.actuator)}`)).values()];
    const plots = this.#plots.update(groups, (curves) => JSON.stringify(curves.map((it) => it.name)), (curves) => new Plot(this.#session, this.#axis, curves));
    setChildren(byId("plots"), plots.map((plot) => plot.element));
    control("export").disabled = plots.length === 0;
    byId("plots").classList.toggle("empty", plots.length === 0);
    plots.forEach((plot, index) => plot.draw(groups[index], sent));
  }
}

/** @type {(curve: Curve) => boolean} A solver's steps range over many powers of ten. */
const isStepSize = ({ name }) => name.endsWith(".step_size");

class Plot {
  #canvas = make("canvas", { role: "img" });
  #readouts;
  #axis;

  /**
   * @param {Session} session
   * @param {Axis} axis
   * @param {Curve[]} curves
   */
  constructor(session, axis, curves) {
    this.#axis = axis;
    this.#readouts = curves.map(() => make("output", { ariaLive: "off" }));
    const entries = curves.map(({ actuator, name }, index) => {
      const title = button(name, "name quiet", () => session.pick(actuator), make("bdi", {}, name));
      const entry = make("div", { className: "entry" }, title, this.#readouts[index], button(`Stop plotting ${actuator}`, "icon quiet", () => session.togglePlot(actuator), "×"));
      entry.style.setProperty("--shade", `var(--series-${index % SERIES_COLOURS})`);
      return entry;
    });
    this.#canvas.ariaLabel = `Plot of ${curves.map((it) => it.name).join(", ")}`;
    this.element = make("div", { className: "lane plot" }, make("div", { className: "gutter" }, ...entries), this.#canvas);
    axis.panZoom(this.#canvas, SCALE);
  }

  /**
   * @param {Curve[]} curves
   * @param {Scale} scale
   */
  draw(curves, scale) {
    curves.forEach(({ readout, unit }, index) => setText(this.#readouts[index], `${shown(readout?.[1] ?? null)} ${unit ?? ""}`.trim()));
    const [context, axis, height] = [clearCanvas(this.#canvas), this.#axis, this.#canvas.clientHeight];
    context.translate(SCALE, 0);
    axis.drawGrid(context);
    const isLogarithmic = isStepSize(curves[0]);
    const level = isLogarithmic ? Math.log10 : Number;
    const lines = curves.map(({ low, heights }) => heights.map((above) => level(low + above)));
    const [low, high] = extent(lines.flat().filter(Number.isFinite), isLogarithmic);
    const [toX, toY] = [axis.placing(scale), (/** @type {number} */ it) => MARGIN + ((high - it) / (high - low)) * (height - 2 * MARGIN)];
    const marks = ticks(low, high, height / 20, Number(isLogarithmic));
    for (const y of marks.map((mark) => Math.floor(toY(mark)) + 0.5)) line(context, [[0, y], [axis.width, y]], colour("grid"), 1);
    for (const mark of marks) write(context, label(isLogarithmic ? 10 ** mark : mark), [-6, toY(mark)], colour("faint"), "right", SCALE - 8);
    context.beginPath();
    context.rect(0, 0, axis.width, height);
    context.clip();
    curves.forEach(({ places, readout }, index) => {
      const style = colour(`series-${index % SERIES_COLOURS}`);
      /** @type {[number, number][]} */
      const corners = places.map((place, corner) => [toX(place), toY(lines[index][corner])]);
      line(context, corners.filter(([, y]) => Number.isFinite(y)), style, 1.5);
      if (readout && (axis.isPointedAt || corners.length === 1)) disc(context, [axis.toX(readout[0]), toY(level(readout[1]))], 3, style);
    });
  }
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
