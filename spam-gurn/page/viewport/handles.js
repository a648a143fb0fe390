// A picture's handles, as elements over its canvas that take the pointer and the arrow keys.

import { Keyed, arrange, make } from "../base/dom.js";
import { ARROWS, hold } from "../base/grip.js";
import { COLOURS } from "./shapes.js";

/** @import {Point, Shape} from "../base/protocol.js" */
/** @import {Camera} from "./camera.js" */
/**
 * @typedef {object} Dragger
 * @property {(at: Point, isFirst: boolean, shift: boolean) => void} move
 * @property {() => void} drop
 * @property {boolean} [isUnmarked] Whether the picture itself shows what there is to hold.
 */

export class Handles {
  element = make("div", { className: "handles" });
  /** @type {Keyed<{element: HTMLElement, at: Point}>} */
  #known = new Keyed();
  #camera;
  #draggerOf;

  /**
   * @param {Camera} camera
   * @param {(name: string) => Dragger} draggerOf
   */
  constructor(camera, draggerOf) {
    this.#camera = camera;
    this.#draggerOf = draggerOf;
  }

  /** @param {Shape[]} shapes */
  show(shapes) {
    const wanted = shapes.filter(({ kind }) => kind === "Handle");
    const handles = this.#known.update(wanted, ({ text }) => text, (shape) => this.#make(shape));
    handles.forEach((handle, index) => {
      const [x, y] = this.#camera.toPixels((handle.at = wanted[index].points[0]));
      handle.element.style.translate = `${x}px ${y}px`;
      handle.element.style.color = `var(--${COLOURS[wanted[index].colour]})`;
    });
    arrange(this.element, handles.map((handle) => handle.element));
  }

  /**
   * @param {Shape} shape
   * @returns {{element: HTMLElement, at: Point}}
   */
  #make({ text: name, points: [at] }) {
    const dragger = this.#draggerOf(name);
    const element = make("button", { type: "button", className: "handle", ariaLabel: `${name}. Drag it, or move it with the arrow keys.` });
    const handle = { element, at };
    element.dataset.name = name;
    element.classList.toggle("unmarked", dragger.isUnmarked ?? false);
    /** @type {Point | null} Where it is led, while it is. */
    let led = null;
    /** @type {(x: number, y: number, shift: boolean) => void} */
    const lead = (x, y, shift) => {
      const isFirst = led === null;
      dragger.move((led = this.#camera.toSpace(x, y, led ?? handle.at)), isFirst, shift);
    };
    const drop = () => (led && dragger.drop(), (led = null));
    hold(
      element,
      ({ clientX, clientY, shiftKey }) => {
        const { x, y } = this.element.getBoundingClientRect();
        lead(clientX - x, clientY - y, shiftKey);
      },
      drop,
    );
    element.onkeydown = (event) => {
      const [arrow, [x, y]] = [ARROWS[event.key], this.#camera.toPixels(led ?? handle.at)];
      if (!arrow) return;
      event.preventDefault();
      lead(x + 8 * arrow[0], y + 8 * arrow[1], event.shiftKey);
    };
    element.onkeyup = element.onblur = () => element.matches(".held") || drop();
    return handle;
  }
}
