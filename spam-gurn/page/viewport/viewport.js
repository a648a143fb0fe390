// The scene's pictures, side by side, each with a camera of its own.

import { clearCanvas, colour, write } from "../base/canvas.js";
import { Keyed, setChildren, button, make, byId, setText } from "../base/dom.js";
import { panZoom } from "../base/pointer.js";
import { Camera } from "./camera.js";
import { Handles } from "./handles.js";
import { drawAxes, drawShapes } from "./shapes.js";

/** @import {Context} from "../base/canvas.js" */
/** @import {Drawing, Picture, Point, Scene, Watch} from "../base/protocol.js" */
/** @import {Handle} from "./handles.js" */
/** @import {Space} from "./space.js" */
/** @import {Session} from "../base/session.js" */
/** @import {Controls} from "./controls.js" */

/** @typedef {{name: string, picture: Picture | null, handles: Handle[]}} View What one panel shows. */

const CAPTION_HEIGHT = 28;

export class Viewport {
  #grid = byId("pictures");
  /** @type {Keyed<Panel>} */
  #panels = new Keyed();
  /** @type {Panel[]} */
  #shown = [];
  #session;
  #controls;

  /**
   * @param {Session} session
   * @param {Controls} controls
   */
  constructor(session, controls) {
    this.#session = session;
    this.#controls = controls;
  }

  /**
   * @param {Scene} _
   * @param {boolean} isOtherScene
   */
  onSceneLoaded(_, isOtherScene) {
    if (isOtherScene) this.#panels = new Keyed();
  }

  /** @param {Partial<Watch>} watch */
  watch(watch) {
    watch.viewport = !byId("viewport").hidden;
  }

  show() {
    const { drawings } = this.#session.frame;
    if (byId("viewport").hidden || !drawings) return;
    const views = gather(drawings);
    const panels = this.#panels.update(views, ({ name }, place) => `${place} ${name}`, () => new Panel(this.#session, this.#controls));
    for (const panel of this.#shown) if (!panels.includes(panel)) panel.dispose();
    this.#shown = panels;
    setChildren(this.#grid, panels.map((panel) => panel.element));
    this.#grid.classList.toggle("empty", panels.length === 0);
    this.#grid.style.setProperty("--columns", String(columns(views, this.#grid)));
    panels.forEach((panel, place) => panel.show(views[place], panels.length === 1));
  }
}

/** @type {(drawings: Drawing[]) => View[]} The pictures that share a space become one, in the place of the first. */
function gather(drawings) {
  const placed = drawings.map((drawing, place) => ({ ...drawing, place }));
  const groups = Map.groupBy(placed, ({ picture, space, place }) => (picture?.is_shared ? space : place));
  return [...groups.values()].map((group) => {
    const [{ name, space, picture }] = group;
    const handles = group.flatMap(({ name, picture, place }) =>
      (picture?.shapes ?? [])
        .filter(({ kind }) => kind === "Handle")
        .map(({ text, points: [at], colour }) => ({ name: picture?.is_shared ? `${name}.${text}` : text, at, colour, picture: place, handle: text })),
    );
    return picture?.is_shared ? { name: space || "figures and bodies", picture: merge(group.flatMap((it) => it.picture ?? [])), handles } : { name, picture, handles };
  });
}

/** @type {(pictures: Picture[]) => Picture} */
function merge(pictures) {
  const boxes = pictures.map(({ view }) => view).filter(([low, high]) => low[0] < high[0]);
  /** @type {(side: number, pick: (...values: number[]) => number, fallback: number) => Point} */
  const corner = (side, pick, fallback) => {
    const [x, y, z] = [0, 1, 2].map((axis) => (boxes.length > 0 ? pick(...boxes.map((box) => box[side][axis])) : fallback));
    return [x, y, z];
  };
  const floors = pictures.flatMap(({ floor }) => floor ?? []);
  const [floor, shapes] = [floors.length > 0 ? Math.min(...floors) : null, pictures.flatMap(({ shapes }) => shapes)];
  return { ...pictures[0], view: [corner(0, Math.min, -1), corner(1, Math.max, 1)], floor, shapes };
}

/** @type {(drawings: View[], grid: HTMLElement) => number} As many as show the pictures largest. Full rows are preferred. */
function columns(drawings, { clientWidth, clientHeight }) {
  const [[left, bottom], [right, top]] = drawings[0]?.picture?.view ?? [[0, 0], [1, 1]];
  const aspect = drawings[0]?.picture?.eye ? 1 : (right - left) / (top - bottom);
  const size = (/** @type {number} */ count) =>
    Math.min(clientWidth / count / aspect, clientHeight / Math.ceil(drawings.length / count) - CAPTION_HEIGHT) * (drawings.length % count ? 0.65 : 1);
  return drawings.reduce((best, _, index) => (size(index + 1) > size(best) ? index + 1 : best), 1);
}

class Panel {
  #camera = new Camera();
  #caption = make("span");
  #canvas = make("canvas", { tabIndex: 0, role: "img" });
  #home = button("Reset view", "quiet", () => this.#camera.reset());
  /** @type {Space | "unasked" | "loading" | "unavailable"} */
  #space = "unasked";
  #handles;
  #controls;
  #session;

  /**
   * @param {Session} session
   * @param {Controls} controls
   */
  constructor(session, controls) {
    this.#session = session;
    this.#controls = controls;
    this.#handles = new Handles(this.#camera, ({ picture, handle }) =>
      controls.draggerOf(handle) ?? { move: (at) => session.send({ Drag: { picture, handle, at } }), drop: () => session.send("Drop") },
    );
    const caption = make("figcaption", {}, this.#caption, this.#home);
    const surface = make("div", { className: "surface" }, this.#canvas, this.#handles.element);
    this.element = make("figure", {}, caption, surface);
    panZoom(surface, this.#camera, () => session.refresh());
  }

  /**
   * @param {View} view
   * @param {boolean} isAlone
   */
  show({ name, picture, handles }, isAlone) {
    const title = picture ? picture.title || (isAlone ? "" : name) : `${name} has panicked while drawing`;
    this.#caption.title = title;
    setText(this.#caption, title);
    this.element.classList.toggle("bare", title === "");
    this.#canvas.ariaLabel = `${title || name}. Arrows move the view, and Page Up and Page Down zoom.`;
    const context = clearCanvas(this.#canvas);
    if (!picture || this.#canvas.clientHeight === 0) return;
    this.#camera.aim(picture, this.#canvas);
    if (this.#camera.isSpatial) this.#drawInSpace(context, picture);
    else drawShapes(context, picture.shapes, this.#camera);
    drawShapes(context, this.#controls.feedback(handles.map(({ handle }) => handle)), this.#camera);
    this.#handles.show(handles);
    this.#home.hidden = !this.#camera.isMoved;
  }

  dispose() {
    if (typeof this.#space === "object") this.#space.dispose();
  }

  /** @type {(context: Context, picture: Picture) => void} */
  #drawInSpace(context, picture) {
    if (this.#space === "unasked") void this.#loadSpace();
    if (typeof this.#space === "object") this.#space.draw(context, picture);
    const isFlat = this.#space === "unavailable";
    if (isFlat) write(context, "This browser has no WebGL, so there is no depth.", [this.#canvas.clientWidth - 8, 40], colour("faint"), "right");
    drawShapes(context, picture.shapes.filter(({ kind }) => isFlat || kind === "Label"), this.#camera);
    drawAxes(context, this.#camera);
    this.#canvas.ariaBusy = String(this.#space === "loading");
  }

  async #loadSpace() {
    const redraw = () => this.#session.refresh();
    this.#space = "loading";
    this.#space = await import("./space.js").then(({ Space }) => new Space(this.#camera, redraw), () => /** @type {const} */ ("unavailable"));
    redraw();
  }
}
