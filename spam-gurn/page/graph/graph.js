// Agents with their stewards, and the links and nodes between them.

import { FONT, clearCanvas } from "../base/canvas.js";
import { control, element, make, byId, svg } from "../base/dom.js";
import { counted, ownName } from "../base/format.js";
import { panZoom } from "../base/pointer.js";
import { layOut } from "./layers.js";

/** @import {Box, Diagram, End, Frame, Port, Scene, Watch} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */
/** @import {Size} from "./layers.js" */

const [HEAD, PORT, PAD, WIDEST] = [38, 20, 10, 230];

/** A graph that fits only below the first scale is shown in part, at the second. */
const [LEAST_FIT, LEGIBLE] = [0.45, 0.85];

const textMeasurer = clearCanvas(make("canvas"));

export class Graph {
  #drawing = element("drawing", SVGSVGElement);
  #all = false;
  /** @type {Set<string>} */
  #except = new Set();
  /** @type {string | null} */
  #focus = null;
  /** @type {Size & {focus: {x: number, y: number}}} */
  #extent = { width: 1, height: 1, focus: { x: 0, y: 0 } };
  /** @type {{x: number, y: number, scale: number} | null} The view, once the person has moved it. */
  #moved = null;
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    control("unfold").onclick = () => ([this.#all, this.#except, this.#moved] = [!this.#all, new Set(), null]);
    /** @type {(dx: number, dy: number, factor: number) => void} */
    const move = (dx, dy, factor) => {
      const { x, y, scale } = this.#view;
      this.#moved = { x: x * factor + dx, y: y * factor + dy, scale: scale * factor };
    };
    /** @type {(factor: number, x: number, y: number) => void} */
    const zoom = (wanted, x, y) => {
      const factor = Math.min(4, Math.max(0.03, this.#view.scale * wanted)) / this.#view.scale;
      move(x * (1 - factor), y * (1 - factor), factor);
    };
    panZoom(byId("graph"), { drag: (dx, dy) => move(dx, dy, 1), zoom, reset: () => (this.#moved = null) }, () => session.refresh());
    // What the Tab key finds is brought into view.
    byId("graph").addEventListener("focusin", ({ target }) => {
      if (!(target instanceof SVGElement)) return;
      const [own, pane] = [target, byId("graph")].map((it) => it.getBoundingClientRect());
      if (own.left > pane.left && own.right < pane.right && own.top > pane.top && own.bottom < pane.bottom) return;
      move(pane.x + pane.width / 2 - own.x - own.width / 2, pane.y + pane.height / 2 - own.y - own.height / 2, 1);
    });
  }

  /**
   * @param {Scene} _
   * @param {boolean} isOtherScene
   */
  onSceneLoaded(_, isOtherScene) {
    if (isOtherScene) [this.#all, this.#except, this.#focus, this.#moved] = [false, new Set(), null, null];
  }

  /** @param {Watch} watch */
  watch(watch) {
    const [agent, { graph }] = [this.#session.picked?.split(".")[0], this.#session.frame];
    if (agent && agent !== this.#focus && graph?.hidden) [this.#focus, this.#moved] = [agent, null];
    if (!byId("graph").hidden) watch.graph = { focus: this.#focus, all: this.#all, except: [...this.#except] };
  }

  /** @param {Frame} updates */
  show({ graph }) {
    if (graph) this.#draw(graph);
    if (byId("graph").hidden) return;
    const { x, y, scale } = this.#view;
    const [sheet, transform] = [this.#drawing.firstElementChild, `translate(${x} ${y}) scale(${scale})`];
    // Even the same transform would have all of it laid out again.
    if (sheet?.getAttribute("transform") !== transform) sheet?.setAttribute("transform", transform);
    control("unfold").ariaPressed = String(this.#all);
    for (const port of this.#drawing.querySelectorAll(".port")) {
      port.classList.toggle("picked", port.getAttribute("data-actuator") === this.#session.picked);
    }
  }

  get #view() {
    if (this.#moved) return this.#moved;
    const [{ clientWidth, clientHeight }, { width, height, focus }] = [byId("graph"), this.#extent];
    const fit = Math.min(1.15, clientWidth / width, clientHeight / height);
    const scale = fit < LEAST_FIT ? LEGIBLE : fit;
    /** @type {(room: number, size: number, wanted: number) => number} */
    const offset = (room, size, wanted) => (size <= room ? (room - size) / 2 : Math.min(0, Math.max(room - size, room / 2 - wanted)));
    return { x: offset(clientWidth, width * scale, focus.x * scale), y: offset(clientHeight, height * scale, focus.y * scale), scale };
  }

  /** @param {Diagram} diagram */
  #draw({ boxes, wires, centre, hidden, loops, conflicts }) {
    const sizes = boxes.map(sizeOf);
    const level = (/** @type {End} */ [, port]) => (port === null ? HEAD / 2 : HEAD + (port + 0.5) * PORT);
    const { width, height, places, paths } = layOut(sizes, wires.map(({ from, to }) => ({ from: from[0], to: to[0], out: level(from), in: level(to) })));
    this.#extent = { width, height, focus: places[centre] ?? { x: 0, y: height / 2 } };
    const lines = wires.map(({ looped, link }, index) => {
      const wire = svg("g", { class: looped ? "wire looped" : "wire" }, svg("path", { class: "reach", d: paths[index] }), svg("path", { d: paths[index] }));
      return link === null ? wire : activate(wire, `${link}. Show its nodes`, () => this.#toggle(link));
    });
    const drawn = boxes.map((box, index) => svg("g", { transform: `translate(${places[index].x} ${places[index].y})` }, this.#box(box, sizes[index])));
    const hadFocus = this.#drawing.contains(document.activeElement);
    this.#drawing.replaceChildren(svg("g", {}, ...lines, ...drawn));
    if (hadFocus) byId("graph").focus();
    /** @type {(count: number, className: string, text: string) => HTMLElement[]} */
    const chip = (count, className, text) => (count ? [make("span", { className: `chip ${className}` }, text)] : []);
    byId("graph-summary").replaceChildren(
      ...chip(hidden, "", `${hidden.toLocaleString("en")} more. Pick an actuator to go there`),
      ...chip(loops, "looped", counted(loops, "loop")),
      ...chip(conflicts, "conflict", counted(conflicts, "conflict")),
    );
  }

  /** @type {(box: Box, size: Size) => SVGElement} */
  #box({ kind, name, detail, fold, ports }, { width, height }) {
    const head = svg(
      "g",
      { class: "head" },
      svg("rect", { width, height, rx: 7 }),
      svg("text", { x: PAD, y: 16, class: "title" }, clipped(name, width - 2 * PAD, 600)),
      svg("text", { x: PAD, y: 30, class: "detail" }, clipped(detail, width - 2 * PAD, 400)),
    );
    if (fold === null) head.append(svg("title", {}, `${name}\n${detail}`));
    else activate(head, `${fold}. ${kind === "folded" ? "Show its nodes" : `${name} ${detail}. Fold it`}`, () => this.#toggle(fold));
    return svg("g", { class: `box ${kind}` }, head, ...ports.map((port, index) => this.#port(port, HEAD + index * PORT, width)));
  }

  /** @type {(port: Port, y: number, width: number) => SVGElement} */
  #port({ actuator, resolver, conflict, looped }, y, width) {
    const port = svg(
      "g",
      { class: `port${conflict ? " conflict" : ""}${looped ? " looped" : ""}`, "data-actuator": actuator },
      svg("rect", { x: 2, y: y + 1, width: width - 4, height: PORT - 2, rx: 4 }),
      svg("text", { x: PAD, y: y + 14 }, clipped(ownName(actuator), width - 2 * PAD - measure(resolver ?? "", 600), 400)),
      svg("text", { x: width - PAD, y: y + 14, class: "resolver" }, resolver ?? ""),
    );
    const marks = [conflict ? "Its writers overlap. " : "", looped ? "It is in a loop. " : ""].join("");
    return activate(port, `${actuator}. ${marks}Show why it has its value`, () => this.#session.pick(actuator));
  }

  /** @param {string} fold */
  #toggle(fold) {
    if (!this.#except.delete(fold)) this.#except.add(fold);
  }
}

/** @type {(target: SVGElement, label: string, act: () => void) => SVGElement} Makes the target a button. */
function activate(target, label, act) {
  Object.assign(target, { tabIndex: 0, role: "button", onclick: act }).append(svg("title", {}, label));
  target.onkeydown = (event) => {
    if (!["Enter", " "].includes(event.key)) return;
    event.preventDefault();
    act();
  };
  return target;
}

/** @type {(text: string, weight: number) => number} */
const measure = (text, weight) => Object.assign(textMeasurer, { font: `${weight} 12px ${FONT}` }).measureText(text).width;

/** @type {(box: Box) => Size} */
function sizeOf({ name, detail, ports }) {
  const widths = ports.map(({ actuator, resolver }) => measure(ownName(actuator), 400) + (resolver ? measure(resolver, 600) + PAD : 0));
  const width = Math.min(WIDEST, Math.max(40, measure(name, 600), measure(detail, 400), ...widths) + 2 * PAD + 1);
  return { width, height: HEAD + ports.length * PORT + (ports.length > 0 ? 3 : 0) };
}

/** @type {(text: string, room: number, weight: number) => string} */
function clipped(text, room, weight) {
  if (measure(text, weight) <= room) return text;
  const letters = [...text].slice(0, 80);
  while (letters.length > 1 && measure(`${letters.join("")}…`, weight) > room) letters.pop();
  return `${letters.join("")}…`;
}
