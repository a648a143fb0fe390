// The time axis that the plots and the timeline share.

import { clearCanvas, colour, line } from "../base/canvas.js";
import { control, element, byId, isKeyForOthers, setText } from "../base/dom.js";
import { label, seconds, shownTime, ticks } from "../base/format.js";
import { clamp, panZoom, trackDrag } from "../base/pointer.js";

/** @import {Context} from "../base/canvas.js" */
/** @import {Scale, Scene, Watch} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */

/** A run is shown whole at first unless it is longer than this, and otherwise ten seconds of it. */
const WHOLE = 60;

export class Axis {
  from = 0;
  span = 10;
  width = 1;
  /** Whether the person has panned or zoomed it since it last showed all. */
  isMoved = false;
  /** @type {number | null} The reading cursor, in pixels. */
  #pointer = null;
  #follows = true;
  #ruler = element("ruler", HTMLCanvasElement);
  #session;
  #clock = "";

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    const across = (/** @type {MouseEvent} */ event) => event.clientX - this.#ruler.getBoundingClientRect().x;
    const present = () => Math.min(this.width, Math.max(0, this.toX(session.frame.status?.time ?? 0)));
    control("zoom-in").onclick = () => this.#zoom(2, present());
    control("zoom-out").onclick = () => this.#zoom(0.5, present());
    control("fit").onclick = () => this.#fit();
    control("follow").onclick = () => (this.#follows = !this.#follows);
    // On the ruler a drag scrubs, and so does not pan.
    trackDrag(this.#ruler, (event) => session.send({ Seek: this.#toTime(Math.max(0, across(event))) }));
    this.panZoom(this.#ruler);
    byId("times").onpointermove = (event) => {
      this.#pointer = across(event) >= 0 ? across(event) : null;
      session.refresh();
    };
    byId("times").onpointerleave = () => {
      this.#pointer = null;
      session.refresh();
    };
    addEventListener("keydown", (event) => {
      const by = { "[": -1, "]": 1, "{": -10, "}": 10 }[event.key];
      if (isKeyForOthers(event) || event.defaultPrevented) return;
      if (by) this.moveCursor(by);
      else if (event.key === "Escape") this.#pointer = null;
    });
  }

  /**
   * @param {HTMLCanvasElement} canvas It lies under the ruler, and is to pan and zoom it.
   * @param {number} margin How much further left it starts.
   */
  panZoom(canvas, margin = 0) {
    const drag = (/** @type {number} */ dx) => ([this.from, this.#follows, this.isMoved] = [this.#toTime(-dx), false, true]);
    panZoom(canvas, { drag, zoom: (factor, x) => this.#zoom(factor, x - margin), reset: () => this.#fit() }, () => this.#session.refresh());
  }

  /**
   * @param {Scene} scene
   * @param {boolean} isOtherScene
   */
  onSceneLoaded({ start, stop, step }, isOtherScene) {
    const clock = `${start} ${stop} ${step}`;
    if (!isOtherScene && clock === this.#clock) return;
    const [length, usual] = [(stop ?? Infinity) - start, Math.min(Math.max(10, 100 * step), 1e4 * step)];
    [this.from, this.span] = [start, length <= Math.max(WHOLE, usual) ? length || step : usual];
    [this.#follows, this.isMoved, this.#clock] = [true, false, clock];
  }

  /** @param {Partial<Watch>} watch */
  watch(watch) {
    const [now, start] = [this.#session.frame.status?.time, this.#session.broadcast?.scene.start ?? 0];
    // The player moves the axis by the same rule, so that it sends what will be in view.
    if (this.#follows && now !== undefined) {
      if (now > this.from + this.span) this.from = now - this.span;
      else if (now < this.from) this.from = Math.max(start, now - this.span / 2);
    }
    this.width = Math.max(1, this.#ruler.clientWidth);
    watch.axis = { from: this.from, span: this.span, width: this.width, follows: this.#follows, pointer: this.pointed };
  }

  show() {
    const { frame: { status }, broadcast } = this.#session;
    if (!status || !broadcast) return;
    const [context, height] = [clearCanvas(this.#ruler), this.#ruler.clientHeight];
    const [start, known] = [this.toX(broadcast.scene.start), this.toX(status.frontier)];
    line(context, [[Math.max(0, start), height - 1], [Math.min(this.width, Math.max(0, known)), height - 1]], colour("faint"), 2);
    Object.assign(context, { fillStyle: colour("faint"), textBaseline: "middle" });
    for (const time of this.#ticks) {
      line(context, [[this.toX(time), height - 7], [this.toX(time), height]], colour("faint"), 1);
      const text = `${label(time)} s`;
      const half = context.measureText(text).width / 2;
      context.fillText(text, Math.min(this.width - 2 * half - 2, Math.max(2, this.toX(time) - half)), height / 2 - 3);
    }
    this.#putCursor("now", this.toX(status.time));
    this.#putCursor("pointer", this.#pointer ?? -1);
    control("run-again").hidden = true;
    control("follow").ariaPressed = String(this.#follows);
    setText(byId("pointed"), this.pointed === null ? "" : `at ${seconds(this.pointed, this.pixel)}`);
  }

  /** The time that the reading cursor shows, if it is there. */
  get pointed() {
    return this.#pointer === null ? null : shownTime(this.#toTime(this.#pointer), this.pixel);
  }

  /** The seconds in a pixel. */
  get pixel() {
    return this.span / this.width;
  }

  /** @param {number} steps From the present, if it was not there. A step is a round time of a few pixels. */
  moveCursor(steps) {
    const [step, from] = [10 ** Math.ceil(Math.log10(2 * this.pixel)), this.pointed ?? this.#session.frame.status?.time ?? 0];
    this.#pointer = clamp(this.toX((Math.round(from / step) + steps) * step), 0, this.width);
  }

  /** @type {(event: MouseEvent) => number} */
  timeAt(event) {
    return this.#toTime(event.clientX - this.#ruler.getBoundingClientRect().x);
  }

  /** @type {(context: Context, known: number[]) => boolean} Hatches the run before and after two pixels. Says whether there was any. */
  drawUnknown(context, [first, last]) {
    const { frame: { status }, broadcast } = this.#session;
    const [start, end] = [broadcast?.scene.start ?? 0, status?.frontier ?? 0].map((time) => clamp(this.toX(time), 0, this.width));
    const gaps = [[start, Math.min(first, end)], [Math.max(last, start), end]].filter(([from, to]) => to - from > 3);
    const height = context.canvas.clientHeight;
    context.save();
    context.beginPath();
    for (const [from, to] of gaps) context.rect(from, 0, to - from, height);
    context.clip();
    for (let x = start; gaps.length > 0 && x < end + height; x += 8) line(context, [[x, 0], [x - height, height]], colour("line"), 1);
    context.restore();
    if (gaps.length > 0 && broadcast?.scene.no_history && !status?.shared) control("run-again").hidden = false;
    return gaps.length > 0;
  }

  /** @type {(time: number) => number} */
  toX(time) {
    return ((time - this.from) / this.span) * this.width;
  }

  /** @type {(scale: Scale) => (place: number) => number} From the player's places, which may be of an earlier view, to pixels. */
  placing({ from, pixel }) {
    const [offset, factor] = [this.toX(from), (pixel / 10 / this.span) * this.width];
    return (place) => offset + place * factor;
  }

  /** @param {Context} context */
  drawGrid(context) {
    for (const x of this.#ticks.map((time) => Math.floor(this.toX(time)) + 0.5)) line(context, [[x, 0], [x, context.canvas.clientHeight]], colour("grid"), 1);
  }

  get #ticks() {
    return ticks(this.from, this.from + this.span, this.width / (50 + 7 * Math.log10(10 + Math.abs(this.from) / this.span) ** 1.5));
  }

  /** @type {(x: number) => number} */
  #toTime(x) {
    return this.from + (x / this.width) * this.span;
  }

  /** @type {(factor: number, x: number) => void} */
  #zoom(factor, x) {
    const [fixed, now] = [this.#toTime(x), this.#session.frame.status?.time ?? 0];
    this.span = Math.min(1e12, Math.max(1e-9, 1e-11 * Math.abs(fixed), this.span / factor));
    [this.from, this.isMoved] = [fixed - (x / this.width) * this.span, true];
    if (factor < 1) this.from = Math.max(this.from, Math.min(fixed, this.#session.broadcast?.scene.start ?? 0));
    // A zoom that leaves the present out of view stops following it.
    this.#follows &&= this.from <= now && now <= this.from + 1.001 * this.span;
  }

  #fit() {
    const { frame: { status }, broadcast } = this.#session;
    this.isMoved = false;
    if (status && broadcast) [this.from, this.span] = [broadcast.scene.start, status.frontier - broadcast.scene.start || this.span];
  }

  /** @type {(id: string, x: number) => void} */
  #putCursor(id, x) {
    byId(id).hidden = x < 0 || x > this.width + 0.5;
    byId(id).style.translate = `${Math.min(x, this.width - 1)}px`;
  }
}
