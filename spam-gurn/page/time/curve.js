// The curve of the selected `Keyframes` agent, whose keys are added, dragged and deleted here.

import { clearCanvas, colour, line, write } from "../base/canvas.js";
import { Keyed, button, byId, make, setChildren, setText } from "../base/dom.js";
import { label, rounded, ticks } from "../base/format.js";
import { ARROWS, clamp, followPress } from "../base/pointer.js";
import { newGesture } from "../base/session.js";
import { CURVES } from "../editing/properties.js";

/** @import {Edit, Key, KeyCurve, Path} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */
/** @import {Axis} from "./axis.js" */

/** Above and below the curve, and how far a drag must go before it changes a time or a value, in pixels. */
const [MARGIN, SLACK] = [18, 3];

export class CurveEditor {
  #title = make("b");
  #canvas = make("canvas", { role: "img", ariaLabel: "The curve. A double click adds a key." });
  #handles = make("div", { className: "handles" });
  #curve = make("select", { ariaLabel: "Curve from this key to the next" }, make("option", { value: "" }, "As the agent's"), ...CURVES.map((it) => make("option", {}, it)));
  #delete = button("Delete key", "quiet", () => this.#remove());
  /** @type {Keyed<HTMLElement>} */
  #keys = new Keyed();
  /** @type {number | null} Among all the agent's keys. */
  #chosen = null;
  /** The values at the bottom and the top. They stand still during a drag. */
  #range = [0, 1];
  #isDragging = false;
  #session;
  #axis;

  /**
   * @param {Session} session
   * @param {Axis} axis
   */
  constructor(session, axis) {
    this.#session = session;
    this.#axis = axis;
    const add = button("Key now", "", () => session.send({ Key: `${session.frame.curve?.agent}.value` }));
    const gutter = make("div", { className: "gutter" }, this.#title, make("div", { className: "line" }, add, this.#delete), this.#curve);
    byId("curve").append(gutter, make("div", { className: "surface" }, this.#canvas, this.#handles));
    this.#curve.onchange = () => {
      const path = this.#pathOf(this.#chosen ?? 0, 2);
      session.edit([this.#curve.value ? { Set: { path, value: this.#curve.value } } : { Remove: path }]);
    };
    this.#canvas.addEventListener("dblclick", (event) => {
      event.stopImmediatePropagation();
      this.#add(event);
    });
    axis.panZoom(this.#canvas);
  }

  show() {
    const { curve: sent } = this.#session.frame;
    byId("curve").hidden = !sent;
    if (!sent || byId("timeline").hidden) return;
    if (this.#title.textContent !== sent.agent) this.#chosen = null;
    setText(this.#title, sent.agent);
    if (!this.#isDragging) this.#range = rangeOf([...sent.levels, ...sent.keys.map((key) => key.levels)].flat());
    this.#draw(sent);
    const points = sent.keys.flatMap((key, place) => key.levels.map((level, component) => ({ key, level, component, index: sent.first + place })));
    const handles = this.#keys.update(points, ({ index, component }) => `${index} ${component}`, ({ index, component }) => this.#handle(index, component));
    points.forEach(({ key, level, component, index }, place) => {
      Object.assign(handles[place], { title: `${key.time} s: ${key.text.slice(0, 80)}`, ariaPressed: String(index === this.#chosen), disabled: !sent.is_editable });
      Object.assign(handles[place].style, { translate: `${this.#axis.toX(key.time)}px ${this.#toY(level)}px`, color: `var(--series-${component})` });
    });
    setChildren(this.#handles, handles);
    const chosen = this.#chosen === null ? undefined : this.#keyAt(this.#chosen);
    this.#curve.disabled = this.#delete.disabled = !chosen || !sent.is_editable;
    if (this.#curve.value !== (chosen?.curve ?? "")) this.#curve.value = chosen?.curve ?? "";
  }

  /** @param {KeyCurve} sent */
  #draw(sent) {
    const [context, toX] = [clearCanvas(this.#canvas), this.#axis.placing(sent)];
    this.#axis.drawGrid(context);
    for (const mark of ticks(this.#range[0], this.#range[1], 4)) {
      line(context, [[0, this.#toY(mark)], [this.#axis.width, this.#toY(mark)]], colour("grid"), 1);
      write(context, label(mark), [this.#axis.width - 4, this.#toY(mark)], colour("faint"), "right");
    }
    sent.levels[0]?.forEach((_, component) => {
      line(context, sent.places.map((place, index) => [toX(place), this.#toY(sent.levels[index][component])]), colour(`series-${component}`), 1.5);
    });
  }

  /** The value that a pixel stands for. */
  get #pixel() {
    return (this.#range[1] - this.#range[0]) / Math.max(1, this.#canvas.clientHeight - 2 * MARGIN);
  }

  /** @type {(level: number) => number} */
  #toY(level) {
    return MARGIN + (this.#range[1] - level) / this.#pixel;
  }

  /** @type {(index: number) => Key | undefined} */
  #keyAt(index) {
    return this.#session.frame.curve?.keys[index - this.#session.frame.curve.first];
  }

  /** @type {(...steps: number[]) => Path} */
  #pathOf(...steps) {
    return [...(this.#session.selected ?? []), "keys", ...steps];
  }

  /** @type {(index: number, component: number) => HTMLElement} */
  #handle(index, component) {
    const handle = make("button", { type: "button", className: "key", ariaLabel: `Key ${index}${component ? `, component ${component}` : ""}. Drag it, or move it with the arrow keys.` });
    handle.onfocus = () => (this.#chosen = index);
    handle.onpointerdown = (first) => {
      const [move, hasLeft] = [this.#mover(index, component), [false, false]];
      this.#chosen = index;
      handle.focus();
      /** @param {PointerEvent} event */
      const drag = (event) => {
        const by = [event.clientX - first.clientX, event.clientY - first.clientY];
        this.#isDragging = true;
        by.forEach((pixels, axis) => (hasLeft[axis] ||= Math.abs(pixels) > SLACK));
        move(...by.map((pixels, axis) => (hasLeft[axis] ? pixels : null)));
      };
      followPress(first, { move: drag, drop: () => (this.#isDragging = false) });
    };
    handle.onkeydown = (event) => {
      if (ARROWS[event.key]) this.#mover(index, component)(...ARROWS[event.key].map((by) => 4 * by || null));
      else if (["Delete", "Backspace"].includes(event.key)) this.#remove();
      else return;
      event.preventDefault();
    };
    return handle;
  }

  /** @type {(index: number, component: number) => (...by: (number | null)[]) => void} Moves a key by pixels, but not past its neighbours. */
  #mover(index, component) {
    const [key, gesture, ty] = [this.#keyAt(index), newGesture(), this.#session.frame.curve?.ty];
    const [earliest, latest] = [this.#keyAt(index - 1)?.time ?? -Infinity, this.#keyAt(index + 1)?.time ?? Infinity];
    return (dx, dy) => {
      if (!key) return;
      /** @type {Edit[]} */
      const edits = [];
      const set = (/** @type {Path} */ path, /** @type {number} */ value) => edits.push({ Set: { path, value: String(value) } });
      if (dx !== null) set(this.#pathOf(index, 0), clamp(rounded(key.time + dx * this.#axis.pixel, 2 * this.#axis.pixel), earliest, latest));
      const path = ty === "real" ? this.#pathOf(index, 1) : ty === "vector" && key.has_components ? this.#pathOf(index, 1, component) : null;
      if (dy !== null && path) set(path, rounded(key.levels[component] - dy * this.#pixel, 2 * this.#pixel));
      if (edits.length > 0) this.#session.edit(edits, gesture);
    };
  }

  /** @param {MouseEvent} event A real gets the value that is pointed at, and anything else that of the key before. */
  #add(event) {
    const { curve: sent } = this.#session.frame;
    if (!sent?.is_editable) return;
    const time = rounded(this.#axis.timeAt(event), 2 * this.#axis.pixel);
    const before = sent.keys.findLastIndex((key) => key.time <= time);
    const level = rounded(this.#range[1] - (event.clientY - this.#canvas.getBoundingClientRect().y - MARGIN) * this.#pixel, 2 * this.#pixel);
    this.#chosen = sent.first + before + 1;
    const value = sent.ty === "real" ? level : sent.keys[Math.max(0, before)].text;
    this.#session.edit([{ Insert: { path: this.#pathOf(), index: this.#chosen, values: [`(${time}, ${value})`] } }]);
  }

  #remove() {
    if (this.#session.frame.curve?.keys.length === 1) return this.#session.refuse("A curve needs at least one key.");
    if (this.#chosen !== null) this.#session.edit([{ Remove: this.#pathOf(this.#chosen) }]);
    this.#chosen = null;
  }
}

/** @type {(levels: number[]) => number[]} */
function rangeOf(levels) {
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const margin = high - low > 1e-9 * Math.abs(high) ? 0 : Math.abs(high) || 1;
  return [low - margin, high + margin];
}
