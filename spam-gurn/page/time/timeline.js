// Writers' windows and their overlaps, agents' steps, events, warps, joins, and the person's own inputs.

import { clearCanvas, colour, disc, line, polygon, write } from "../base/canvas.js";
import { Keyed, button, make, byId } from "../base/dom.js";
import { distinctName } from "../base/names.js";
import { VirtualList } from "../base/virtual-list.js";
import { dragWindows, gripsOf } from "./windows.js";

/** @import {Context} from "../base/canvas.js" */
/** @import {Frame, Lane, Watch} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */
/** @import {Axis} from "./axis.js" */

const LANE_HEIGHT = 22;
const MIDDLE = LANE_HEIGHT / 2;

/** @type {Record<string, string>} */
const SHADES = {
  inputs: "series-1",
  overlaps: "caution",
  writer: "series-0",
  sole: "series-0",
  keys: "series-5",
  warps: "series-3",
  joins: "series-2",
  steps: "faint",
  events: "series-4",
};

/** @type {(kind: string) => boolean} A sole writer has no steward's lane above it. */
const isWriter = (kind) => kind === "writer" || kind === "sole";

export class Timeline {
  /** @type {Keyed<HTMLElement>} */
  #known = new Keyed();
  /** @type {HTMLElement[]} */
  #rows = [];
  /** @type {Lane[]} */
  #lanes = [];
  #list;
  #session;
  #axis;

  /**
   * @param {Session} session
   * @param {Axis} axis
   */
  constructor(session, axis) {
    this.#session = session;
    this.#axis = axis;
    this.#list = new VirtualList(byId("timeline"), LANE_HEIGHT, () => session.refresh());
  }

  /** @param {Partial<Watch>} watch */
  watch(watch) {
    if (!byId("timeline").hidden) watch.timeline = this.#list.inView;
  }

  /** @param {Frame} updates */
  show(updates) {
    if (updates.timeline) {
      this.#lanes = updates.timeline.lanes;
      this.#rows = this.#known.update(this.#lanes, (it) => `${it.kind} ${it.name} ${it.actuator}`, (it) => this.#row(it));
      this.#list.show(updates.timeline, this.#rows);
    }
    const { timeline } = this.#session.frame;
    if (byId("timeline").hidden || !timeline) return;
    const toX = this.#axis.placing(timeline);
    this.#rows.forEach(({ lastChild: canvas }, index) => {
      if (!(canvas instanceof HTMLCanvasElement)) return;
      const context = clearCanvas(canvas);
      this.#axis.drawGrid(context);
      const lane = this.#lanes[index];
      this.#rows[index].classList.toggle("partial", lane.known !== null && this.#axis.drawUnknown(context, lane.known.map(toX)));
      drawLane(context, lane, toX);
      for (const x of gripsOf(lane, this.#axis)) line(context, [[x, 4], [x, LANE_HEIGHT - 4]], colour("series-0"), 3);
    });
  }

  /** @type {(lane: Lane) => HTMLElement} */
  #row({ kind, name, actuator }) {
    const [laneOf, words] = [() => this.#lanes[this.#rows.indexOf(row)], distinctName(name, this.#lanes.map((it) => it.name))];
    const act = () => (actuator === null ? this.#session.select(laneOf().source) : this.#session.pick(actuator));
    const title = actuator === null && kind !== "keys" ? make("span", { className: "name" }, words) : button(name, "name quiet", act, words);
    title.title = isWriter(kind) ? `${name}\nwrites ${actuator}` : name;
    const note = kind === "sole" && !name.includes(actuator ?? "") ? `→ ${actuator}` : isWriter(kind) ? "writer" : kind;
    const canvas = make("canvas", { role: "img", ariaLabel: `${kind} of ${name}` });
    dragWindows(canvas, laneOf, this.#session, this.#axis);
    this.#axis.panZoom(canvas);
    if (kind === "keys") canvas.onclick = act;
    /** @type {HTMLElement} */
    const row = make("div", { className: `lane ${kind}` }, make("div", { className: "gutter entry" }, title, make("span", { className: "faint" }, note)), canvas);
    row.style.setProperty("--shade", `var(--${SHADES[kind]})`);
    return row;
  }
}

/** @type {(context: Context, lane: Lane, toX: (place: number) => number) => void} */
function drawLane(context, { kind, spans, possible, ticks, thinned, notes }, toX) {
  const style = colour(SHADES[kind]);
  context.fillStyle = style;
  /** @type {(bars: [number, number][], alpha: number) => void} */
  const fill = (bars, alpha) => {
    context.beginPath();
    for (const [from, to] of bars) context.roundRect(toX(from), 6, Math.max(1, toX(to) - toX(from)), LANE_HEIGHT - 12, 3);
    Object.assign(context, { globalAlpha: alpha }).fill();
    context.globalAlpha = 1;
  };
  fill(possible, 0.16);
  fill(thinned === null || thinned < 0 ? [] : [[0, thinned]], 0.16);
  fill(spans, ticks.length > 0 ? 0.35 : isWriter(kind) ? 0.55 : 0.85);
  const places = ticks.map(toX);
  places.forEach((x, index) => {
    const gap = places[index + 1] - x;
    // Ticks that are too close to tell apart would only make a moiré.
    if (gap < 3) Object.assign(context, { fillStyle: style }).fillRect(Math.floor(x), 7, Math.ceil(gap) + 1, LANE_HEIGHT - 14);
    else if (kind === "joins") disc(context, [x, MIDDLE], 4, style);
    else if (["events", "keys"].includes(kind) && ticks.length < 150) polygon(context, [[x - 4, MIDDLE], [x, MIDDLE - 5], [x + 4, MIDDLE], [x, MIDDLE + 5]], style);
    else line(context, [[Math.floor(x) + 0.5, 5], [Math.floor(x) + 0.5, LANE_HEIGHT - 5]], style, 1);
  });
  // Of notes that would overlap, the later one says how things stand.
  let free = Infinity;
  for (const [place, text] of notes.toReversed()) {
    const [x, width] = [toX(place), context.measureText(text).width];
    const left = x + width + 12 > context.canvas.clientWidth ? x - width - 8 : x + 8;
    if (left + width > free) continue;
    write(context, text, [left, MIDDLE], colour("text"), "left");
    free = Math.min(x, left) - 8;
  }
}
