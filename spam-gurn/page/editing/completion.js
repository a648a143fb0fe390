// Suggestions for the word that is being typed into a field.

import { make } from "../base/dom.js";

/** @typedef {{words: string[], isWhole: boolean}} Vocabulary A field that `isWhole` holds one of its words, and any other a formula. */

const MOST = 8;

let count = 0;

export class Completion {
  element = make("ul", { className: "completions", role: "listbox", id: `completions-${count++}`, hidden: true });
  /** @type {string[]} */
  #found = [];
  /** Until the arrows have chosen one, Enter is the field's, and Tab takes the first. */
  #chosen = -1;
  /** Where the word starts and ends. */
  #range = [0, 0];
  #input;
  #accepted;

  /**
   * @param {HTMLInputElement} input
   * @param {() => void} accepted
   */
  constructor(input, accepted) {
    this.#input = input;
    this.#accepted = accepted;
    input.ariaAutoComplete = "list";
    input.setAttribute("aria-controls", this.element.id);
    // The field keeps the focus.
    this.element.onpointerdown = this.element.onmousedown = (event) => event.preventDefault();
  }

  /** @param {Vocabulary} vocabulary */
  update({ words, isWhole }) {
    const { value } = this.#input;
    const end = isWhole ? value.length : (this.#input.selectionStart ?? 0);
    const typed = isWhole ? value : (value.slice(0, end).match(/[\p{L}_][\p{L}\p{N}_.]*$/u)?.[0] ?? "");
    const place = (/** @type {string} */ word) => word.toLowerCase().indexOf(typed.toLowerCase());
    const fitting = words.filter((word) => word !== typed && (isWhole ? place(word) >= 0 : typed !== "" && place(word) === 0));
    [this.#found, this.#range] = [fitting.slice(0, MOST), [end - typed.length, end]];
    this.#choose(-1);
  }

  close() {
    this.#found = [];
    this.#choose(-1);
  }

  /** @type {(key: string) => boolean} Says whether the key was its own. */
  press(key) {
    if (this.#found.length === 0) return false;
    const by = { ArrowDown: 1, ArrowUp: -1 }[key];
    if (by) this.#choose((Math.max(this.#chosen, by < 0 ? 0 : -1) + by + this.#found.length) % this.#found.length);
    else if (key === "Escape") this.close();
    else if (key === "Tab" || (key === "Enter" && this.#chosen >= 0)) this.#accept(Math.max(0, this.#chosen));
    else return false;
    return true;
  }

  /** @param {number} chosen */
  #choose(chosen) {
    this.#chosen = chosen;
    const option = (/** @type {string} */ word, /** @type {number} */ index) =>
      make("li", { role: "option", id: `${this.element.id}-${index}`, ariaSelected: String(index === chosen), onclick: () => this.#accept(index) }, word);
    this.element.replaceChildren(...this.#found.map(option));
    this.element.hidden = this.#found.length === 0;
    this.#input.setAttribute("aria-activedescendant", chosen < 0 ? "" : `${this.element.id}-${chosen}`);
  }

  /** @param {number} index */
  #accept(index) {
    this.#input.setRangeText(this.#found[index], this.#range[0], this.#range[1], "end");
    this.close();
    this.#accepted();
  }
}
