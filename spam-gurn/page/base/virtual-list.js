// A long list of rows of one height, of which only those in view exist.

import { setChildren, make } from "./dom.js";

/** @import {Rows} from "./protocol.js" */

/** So many more on each side, so that scrolling and the Tab key find the next row there. */
const SPARE = 6;

export class VirtualList {
  #sheet = make("div", { className: "sheet" });
  #scroller;
  #height;

  /**
   * @param {HTMLElement} scroller
   * @param {number} height Of a row.
   * @param {() => void} changed
   */
  constructor(scroller, height, changed) {
    this.#scroller = scroller;
    this.#height = height;
    scroller.append(this.#sheet);
    scroller.style.setProperty("--row", `${height}px`);
    scroller.onscroll = changed;
    new ResizeObserver(changed).observe(scroller);
  }

  /** @returns {Rows} */
  get inView() {
    const first = Math.max(0, Math.floor(this.#scroller.scrollTop / this.#height) - SPARE);
    return { first, count: Math.ceil(this.#scroller.clientHeight / this.#height) + 2 * SPARE };
  }

  /**
   * @param {{first: number, total: number}} place
   * @param {Element[]} rows
   */
  show({ first, total }, rows) {
    Object.assign(this.#sheet.style, { height: `${total * this.#height}px`, paddingTop: `${Math.min(first, total) * this.#height}px` });
    setChildren(this.#sheet, rows);
  }
}
