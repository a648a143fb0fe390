// Agents with their stewards, and the links and nodes between them.

import { control, element, make, byId, svg } from "../base/dom.js";
import { counted } from "../base/format.js";
import { ARROWS, followPress, panZoom } from "../base/pointer.js";
import { isSamePath } from "../base/session.js";
import { ask } from "../editing/dialog.js";
import { ON_RENAMING, removeParts } from "../editing/properties.js";
import { drawBox, levelOf, sizeOf } from "./boxes.js";
import { curve, layOut, route } from "./layout.js";
import { Linking } from "./linking.js";

/** @import {Box, Diagram, Frame, Path, Port, Scene, Watch} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */
/** @import {Place, Size, Spot} from "./layout.js" */

/** A graph that fits only below the first scale is shown in part, at the second. */
const [LEAST_FIT, LEGIBLE] = [0.45, 0.85];

export class Graph {
  #drawing = element("drawing", SVGSVGElement);
  #all = false;
  /** @type {Set<string>} */
  #except = new Set();
  /** @type {string | null} */
  #focus = null;
  /** @type {Spot & Size & {focus: Spot}} */
  #extent = { x: 0, y: 0, width: 1, height: 1, focus: { x: 0, y: 0 } };
  /** @type {{x: number, y: number, scale: number} | null} The view, once the person has moved it. */
  #moved = null;
  /** @type {Map<Element, Port>} */
  #ports = new Map();
  /** @type {Map<Element, Path>} The boxes' heads and the wires, with their places in the text. */
  #sources = new Map();
  /** @type {Path[]} What is selected besides the part whose settings are shown. */
  #alsoSelected = [];
  /** Moves the boxes and the wires to where their places now are. */
  #arrange = () => {};
  #linking;
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    this.#linking = new Linking(session);
    control("group").onclick = () => this.#group();
    byId("graph").addEventListener("keydown", ({ key }) => {
      if (key === "Escape") this.#linking.begin(null);
      if (["Delete", "Backspace"].includes(key) && this.#selection.length > 0) removeParts(session, this.#selection);
    });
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

  /** @param {Partial<Watch>} watch */
  watch(watch) {
    const [agent, { graph }] = [(this.#session.picked?.split(".")[0] ?? this.#parts[0]), this.#session.frame];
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
    control("group").hidden = this.#parts.length === 0;
    for (const [drawn, port] of this.#ports) {
      drawn.classList.toggle("picked", port.actuator === (this.#linking.start?.actuator ?? this.#session.picked));
      drawn.setAttribute("data-link", this.#linking.classOf(port));
    }
    for (const [drawn, source] of this.#sources) drawn.classList.toggle("picked", this.#selection.some((it) => isSamePath(it, source)));
  }

  get #selection() {
    const { selected } = this.#session;
    return selected?.length ? [selected, ...this.#alsoSelected.filter((it) => !isSamePath(it, selected))] : [];
  }

  /** The names of the scene's own agents and nodes that are selected. */
  get #parts() {
    return this.#selection.filter((path) => path.length === 2 && ["agents", "nodes"].includes(String(path[0]))).map((path) => String(path[1]));
  }

  get #view() {
    if (this.#moved) return this.#moved;
    const [{ clientWidth, clientHeight }, { x, y, width, height, focus }] = [byId("graph"), this.#extent];
    const fit = Math.min(1.15, clientWidth / width, clientHeight / height);
    const scale = fit < LEAST_FIT ? LEGIBLE : fit;
    /** @type {(room: number, size: number, wanted: number) => number} */
    const offset = (room, size, wanted) => (size <= room ? (room - size) / 2 : Math.min(0, Math.max(room - size, room / 2 - wanted)));
    const [left, top] = [offset(clientWidth, width * scale, (focus.x - x) * scale), offset(clientHeight, height * scale, (focus.y - y) * scale)];
    return { x: left - x * scale, y: top - y * scale, scale };
  }

  /** @type {(event: MouseEvent) => Spot} */
  #onSheet({ clientX, clientY }) {
    const [pane, { x, y, scale }] = [byId("graph").getBoundingClientRect(), this.#view];
    return { x: (clientX - pane.x - x) / scale, y: (clientY - pane.y - y) / scale };
  }

  /** @param {Diagram} diagram */
  #draw({ boxes, wires, centre, hidden, loops, conflicts }) {
    const edges = wires.map(({ from, to }) => ({ from: from[0], to: to[0], out: levelOf(from[1]), in: levelOf(to[1]) }));
    const { places, bends } = layOut(boxes.map((box) => ({ ...sizeOf(box), at: box.at })), edges);
    // A new box must not be out of sight.
    if (boxes.length > this.#drawing.querySelectorAll(".box").length && !hidden) this.#moved = null;
    [this.#ports, this.#sources] = [new Map(), new Map()];
    const lines = wires.map(({ looped, link, source, weight }) => {
      const wire = svg("g", { class: looped ? "wire looped" : "wire" }, svg("path", { class: "reach" }), svg("path", {}));
      if (weight !== null) wire.append(svg("text", { x: 8, y: -5 }, `× ${weight.replace("-", "−")}`));
      return link === null ? wire : this.#selectable(wire, link, source, link, () => {});
    });
    const drawn = boxes.map((box, index) => this.#box(box, places[index], boxes.map((it) => it.name)));
    this.#arrange = () => {
      const { paths, ...bounds } = route(places, edges, bends);
      this.#extent = { ...bounds, focus: places[centre] ?? bounds };
      drawn.forEach((box, index) => box.setAttribute("transform", `translate(${places[index].x} ${places[index].y})`));
      lines.forEach((wire, index) => {
        const { x, y, width } = places[edges[index].from];
        wire.querySelectorAll("path").forEach((path) => path.setAttribute("d", paths[index]));
        wire.querySelector("text")?.setAttribute("transform", `translate(${x + width} ${y + edges[index].out})`);
      });
    };
    this.#arrange();
    const focused = this.#drawing.contains(document.activeElement) ? document.activeElement?.ariaLabel : null;
    this.#drawing.replaceChildren(svg("g", {}, ...lines, ...drawn));
    if (focused) ([...this.#drawing.querySelectorAll("g")].find((it) => it.ariaLabel === focused) ?? byId("graph")).focus();
    byId("graph").classList.toggle("empty", boxes.length === 0);
    /** @type {(count: number, className: string, text: string) => HTMLElement[]} */
    const chip = (count, className, text) => (count ? [make("span", { className: `chip ${className}` }, text)] : []);
    byId("graph-summary").replaceChildren(
      ...chip(hidden, "", `${hidden.toLocaleString("en")} more. Pick an actuator to go there`),
      ...chip(loops, "looped", counted(loops, "loop")),
      ...chip(conflicts, "conflict", counted(conflicts, "overlap")),
    );
  }

  /** @type {(box: Box, place: Place, neighbours: string[]) => SVGElement} */
  #box(box, place, neighbours) {
    const [{ element: drawn, head, ports }, { key }] = [drawBox(box, neighbours), box];
    const save = () => key && this.#session.edit([{ Set: { path: ["layout", key], value: `(${Math.round(place.x)}, ${Math.round(place.y)})` } }]);
    /** @type {(x: number, y: number) => void} */
    const moveTo = (x, y) => {
      if (key === null) return;
      this.#moved = this.#view;
      Object.assign(place, { x, y, isAsLaidOut: false });
      this.#arrange();
    };
    this.#selectable(head, `${box.name}, ${box.detail}`, box.source, box.fold, (first) => {
      const [grabbed, { x, y }] = [this.#onSheet(first), place];
      return { move: (event) => moveTo(x + this.#onSheet(event).x - grabbed.x, y + this.#onSheet(event).y - grabbed.y), drop: save };
    });
    head.addEventListener("keydown", (event) => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      moveTo(place.x + 20 * ARROWS[event.key][0], place.y + 20 * ARROWS[event.key][1]);
      save();
    });
    box.ports.forEach((port, index) => this.#port(ports[index], port, () => ({ x: place.x + (port.is_input ? 0 : place.width), y: place.y + levelOf(index) })));
    return drawn;
  }

  /**
   * A click selects it, and a double click folds or unfolds it.
   * @param {SVGElement} target
   * @param {string} label
   * @param {Path | null} source
   * @param {string | null} fold
   * @param {(first: PointerEvent) => {move: (event: PointerEvent) => void, drop: () => void} | void} dragging
   */
  #selectable(target, label, source, fold, dragging) {
    /** @param {boolean} keepsOthers */
    const select = (keepsOthers) => {
      if (!source) return this.#session.refuse(`${label} is written in another file, or is made by an agent. It is edited there.`);
      this.#alsoSelected = keepsOthers ? this.#selection : [];
      this.#session.select(source);
    };
    const toggle = () => fold !== null && (this.#except.delete(fold) || this.#except.add(fold));
    if (source) this.#sources.set(target, source);
    target.onpointerdown = (first) => followPress(first, { move: () => {}, ...dragging(first), click: () => select(first.shiftKey) });
    target.ondblclick = (event) => {
      event.stopPropagation();
      toggle();
      this.#session.refresh();
    };
    const folding = fold === null ? "" : `. A double click or F folds or unfolds ${fold}`;
    return activate(target, `${label}${folding}`, { Enter: ({ shiftKey }) => select(shiftKey), f: toggle });
  }

  /** @type {(target: SVGElement, port: Port, anchor: () => Spot) => void} */
  #port(target, port, anchor) {
    const [linking, wire] = [this.#linking, svg("path", { class: "new-link" })];
    const act = () => (linking.start ? linking.end(port) : this.#session.pick(port.actuator));
    /** @type {(event: MouseEvent, selector: string) => Element} */
    const under = ({ clientX, clientY }, selector) => document.elementFromPoint(clientX, clientY)?.closest(selector) ?? wire;
    /** @param {PointerEvent} event */
    const move = (event) => {
      linking.start = port;
      linking.pointAt(this.#ports.get(under(event, ".port")) ?? null);
      wire.setAttribute("d", curve([anchor(), this.#onSheet(event)]));
      this.#drawing.firstElementChild?.append(wire);
    };
    /** @param {PointerEvent} event Over a box, the link waits for a click on one of the actuators that it then shows. */
    const drop = (event) => {
      const [other, box] = [this.#ports.get(under(event, ".port")), this.#sources.get(under(event, ".head"))];
      wire.remove();
      if (other) void linking.end(other);
      else if (box) this.#session.select(box);
      else linking.begin(null);
    };
    this.#ports.set(target, port);
    target.onpointerdown = (first) => followPress(first, { move, drop, click: act });
    target.onpointerenter = target.onfocus = () => linking.start && linking.pointAt(port);
    const marks = [port.conflict ? " Its writers overlap." : "", port.looped ? " It is in a loop." : ""].join("");
    const label = `${port.actuator}: ${port.type}${port.unit ? ` in ${port.unit}` : ""}.${marks} A click shows why it has its value, and a drag links it`;
    activate(target, label, { Enter: act, l: () => linking.begin(port) });
  }

  async #group() {
    const [parts, name] = [this.#parts, await ask({ title: "A name for the sub-graph", detail: ON_RENAMING, yes: "Group", name: "group" })];
    if (name === null) return;
    this.#session.edit([{ Group: { parts, name } }]);
    for (const part of parts) this.#session.followRename(part, `${name}/${part}`);
    this.#alsoSelected = [];
    this.#session.select(["agents", name]);
  }
}

/** @type {(target: SVGElement, label: string, keys: Record<string, (event: KeyboardEvent) => unknown>) => SVGElement} Makes it a button. */
function activate(target, label, keys) {
  Object.assign(target, { tabIndex: 0, role: "button", ariaLabel: label }).append(svg("title", {}, label));
  target.onkeydown = (event) => {
    const act = keys[event.key === " " ? "Enter" : event.key];
    if (!act || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    act(event);
  };
  return target;
}
