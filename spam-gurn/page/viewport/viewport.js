// The scene's pictures, side by side, each with a camera of its own.

import { clearCanvas } from "../base/canvas.js";
import { Keyed, setChildren, button, make, byId, setText } from "../base/dom.js";
import { panZoom } from "../base/pointer.js";
import { Camera } from "./camera.js";
import { Handles } from "./handles.js";
import { drawPicture } from "./shapes.js";

/** @import {Drawing, Scene, Watch} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */
/** @import {Pendulum} from "./pendulum.js" */

const CAPTION_HEIGHT = 28;

export class Viewport {
  #grid = byId("pictures");
  /** @type {Keyed<Panel>} */
  #panels = new Keyed();
  #session;
  #pendulum;

  /**
   * @param {Session} session
   * @param {Pendulum} pendulum
   */
  constructor(session, pendulum) {
    this.#session = session;
    this.#pendulum = pendulum;
  }

  /**
   * @param {Scene} _
   * @param {boolean} isOtherScene
   */
  onSceneLoaded(_, isOtherScene) {
    if (isOtherScene) this.#panels = new Keyed();
  }

  /** @param {Watch} watch */
  watch(watch) {
    watch.viewport = !byId("viewport").hidden;
  }

  show() {
    const { drawings } = this.#session.frame;
    if (byId("viewport").hidden || !drawings) return;
    const panels = this.#panels.update(drawings, ({ name }, place) => `${place} ${name}`, (_, place) => new Panel(this.#session, this.#pendulum, place));
    setChildren(this.#grid, panels.map((panel) => panel.element));
    this.#grid.classList.toggle("empty", panels.length === 0);
    this.#grid.style.setProperty("--columns", String(columns(drawings, this.#grid)));
    panels.forEach((panel, place) => panel.show(drawings[place], panels.length === 1));
  }
}

/** @type {(drawings: Drawing[], grid: HTMLElement) => number} As many as show the pictures largest. Full rows are preferred. */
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
  #handles;
  #pendulum;

  /**
   * @param {Session} session
   * @param {Pendulum} pendulum
   * @param {number} picture Its place among the scene's.
   */
  constructor(session, pendulum, picture) {
    this.#pendulum = pendulum;
    this.#handles = new Handles(this.#camera, (handle) =>
      pendulum.draggerOf(handle) ?? { move: (at) => session.send({ Drag: { picture, handle, at } }), drop: () => session.send("Drop") },
    );
    const caption = make("figcaption", {}, this.#caption, this.#home);
    const surface = make("div", { className: "surface" }, this.#canvas, this.#handles.element);
    this.element = make("figure", {}, caption, surface);
    panZoom(surface, this.#camera, () => session.refresh());
  }

  /**
   * @param {Drawing} drawing
   * @param {boolean} isAlone
   */
  show({ name, picture }, isAlone) {
    const title = picture ? picture.title || (isAlone ? "" : name) : `${name} has panicked while drawing`;
    this.#caption.title = title;
    setText(this.#caption, title);
    this.element.classList.toggle("bare", title === "");
    this.#canvas.ariaLabel = `${title || name}. Arrows move the view, and Page Up and Page Down zoom.`;
    const context = clearCanvas(this.#canvas);
    if (!picture || this.#canvas.clientHeight === 0) return;
    this.#camera.aim(picture, this.#canvas);
    drawPicture(context, picture, this.#camera);
    this.#pendulum.drawInputs(context, picture, this.#camera);
    this.#handles.show(picture.shapes);
    this.#home.hidden = !this.#camera.isMoved;
  }
}
