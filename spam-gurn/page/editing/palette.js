// What can be added to the scene, as a list to search.

import { button, byId, control, element, make } from "../base/dom.js";
import { open } from "../base/layout.js";

/** @import {Frame, Watch} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */

export class Palette {
  #dialog = element("palette", HTMLDialogElement);
  #search = element("palette-search", HTMLInputElement);
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    control("add").onclick = () => {
      open("graph");
      this.#search.value = "";
      this.#list();
      this.#dialog.showModal();
      session.refresh();
    };
    control("palette-close").onclick = () => this.#dialog.close();
    this.#search.oninput = () => this.#list();
    this.#dialog.onsubmit = (event) => {
      event.preventDefault();
      byId("kinds").querySelector("button")?.click();
    };
  }

  /** @param {Partial<Watch>} watch */
  watch(watch) {
    watch.palette = this.#dialog.open;
  }

  /** @param {Frame} updates */
  show({ palette }) {
    if (palette) this.#list();
  }

  /** Kinds with a whole word of the search as a keyword come first, and then kinds whose names fit, from the shortest. */
  #list() {
    const words = this.#search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const fits = (/** @type {string} */ text) => words.every((word) => text.toLowerCase().includes(word));
    /** @type {(entry: {kind: string, keywords: string}) => number} */
    const rank = ({ kind, keywords }) => {
      const isKeyword = words.some((word) => keywords.split(" ").includes(word));
      return words.length === 0 ? 0 : isKeyword ? 0 : fits(kind) ? kind.length : fits(keywords) ? 100 : 200;
    };
    const found = (this.#session.frame.palette ?? []).filter(({ kind, about, keywords }) => fits(`${kind} ${about} ${keywords}`));
    const cards = found.sort((a, b) => rank(a) - rank(b)).map(({ kind, about }) => {
      const card = button("", "card", () => {
        this.#session.author({ Add: kind });
        this.#dialog.close();
      });
      card.append(make("b", {}, kind), make("span", {}, about));
      return card;
    });
    byId("kinds").replaceChildren(...cards);
  }
}
