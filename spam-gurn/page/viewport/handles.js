// A picture's handles, as elements over its canvas that take the pointer and the arrow keys.

import { Keyed, setChildren, make } from "../base/dom.js";
import { ARROWS, clamp, trackDrag } from "../base/pointer.js";
import { COLOURS } from "./shapes.js";

/** @import {Point} from "../base/protocol.js" */
/** @import {Camera} from "./camera.js" */
/** @typedef {{name: string, at: Point, colour: string, picture: number, handle: string}} Handle With its picture's place, and its name there. */
/**
 * @typedef {object} Dragger
 * @property {(at: Point, isFirst: boolean, shift: boolean) => void} move
 * @property {() => void} drop
 * @property {boolean} [isUnmarked] Whether the picture itself shows what there is to hold.
 */

/** A handle is dragged no nearer to the edge of its view, in pixels. */
const MARGIN = 8;

export class Handles {
  element = make("div", { className: "handles" });
  /** @type {Keyed<{element: HTMLElement, at: Point}>} */
  #known = new Keyed();
  #camera;
  #draggerOf;

  /**
   * @param {Camera} camera
   * @param {(handle: Handle) => Dragger} draggerOf
   */
  constructor(camera, draggerOf) {
    this.#camera = camera;
    this.#draggerOf = draggerOf;
  }

  /** @param {Handle[]} wanted */
  show(wanted) {
    const handles = this.#known.update(wanted, ({ name, picture }) => `${picture} ${name}`, (handle) => this.#make(handle));
    handles.forEach((handle, index) => {
      handle.at = wanted[index].at;
      const [x, y] = this.#camera.toPixels(handle.at);
      handle.element.style.translate = `${x}px ${y}px`;
      handle.element.style.color = `var(--${COLOURS[wanted[index].colour]})`;
    });
    setChildren(this.element, handles.map((handle) => handle.element));
  }

  /**
   * @param {Handle} wanted
   * @returns {{element: HTMLElement, at: Point}}
   */
  #make(wanted) {
    const [{ name, at }, dragger] = [wanted, this.#draggerOf(wanted)];
    const element = make("button", { type: "button", className: "handle", ariaLabel: `${name}. Drag it, or move it with the arrow keys.` });
    const handle = { element, at };
    element.dataset.name = name;
    element.classList.toggle("unmarked", dragger.isUnmarked ?? false);
    /** @type {Point | null} Where the handle is dragged to, during a drag. */
    let draggedTo = null;
    /** @type {(x: number, y: number, shift: boolean) => void} */
    const dragTo = (x, y, shift) => {
      const isFirst = draggedTo === null;
      const { clientWidth: width, clientHeight: height } = this.element;
      draggedTo = this.#camera.toSpace(clamp(x, MARGIN, width - MARGIN), clamp(y, MARGIN, height - MARGIN), draggedTo ?? handle.at);
      dragger.move(draggedTo, isFirst, shift);
    };
    const drop = () => {
      if (draggedTo) dragger.drop();
      draggedTo = null;
    };
    trackDrag(
      element,
      ({ clientX, clientY, shiftKey }) => {
        const { x, y } = this.element.getBoundingClientRect();
        dragTo(clientX - x, clientY - y, shiftKey);
      },
      drop,
    );
    element.onkeydown = (event) => {
      const [arrow, [x, y]] = [ARROWS[event.key], this.#camera.toPixels(draggedTo ?? handle.at)];
      if (!arrow) return;
      event.preventDefault();
      dragTo(x + 8 * arrow[0], y + 8 * arrow[1], event.shiftKey);
    };
    element.onkeyup = element.onblur = () => element.matches(".held") || drop();
    return handle;
  }
}
