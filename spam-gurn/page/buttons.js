// The scene's buttons, and the keys that press them.

import { element } from "./canvas.js";

/** @import {Label, Send} from "./connection.js" */

export class Buttons {
  #bar = element("buttons", HTMLElement);
  /** @type {Label[]} */
  #labels = [];
  #send;

  /** @param {Send} send */
  constructor(send) {
    this.#send = send;
    // They go before the page's own shortcuts.
    addEventListener("keydown", (event) => this.#press(event), { capture: true });
  }

  /** @param {Label[]} labels */
  make(labels) {
    this.#labels = labels;
    this.#bar.hidden = labels.length === 0;
    this.#bar.replaceChildren(
      ...labels.map(({ text, key }, index) => {
        const button = Object.assign(document.createElement("button"), { type: "button", textContent: text });
        if (key) button.prepend(Object.assign(document.createElement("kbd"), { textContent: key.toUpperCase() }));
        button.onclick = () => this.#send({ Press: index });
        return button;
      }),
    );
  }

  /** @param {boolean[]} lit */
  show(lit) {
    this.#bar.querySelectorAll("button").forEach((button, index) => (button.ariaPressed = String(lit[index] ?? false)));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    this.#labels.forEach(({ key }, index) => {
      if (key?.toLowerCase() !== event.key.toLowerCase()) return;
      event.preventDefault();
      event.stopPropagation();
      this.#send({ Press: index });
    });
  }
}
