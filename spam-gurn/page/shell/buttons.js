// The scene's buttons, with their keys.

import { button, isKeyForOthers, make, byId } from "../base/dom.js";

/** @import {Scene} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */

export class Buttons {
  /** @type {HTMLButtonElement[]} */
  #buttons = [];
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    // The buttons' keys take precedence over the page's own shortcuts.
    addEventListener("keydown", (event) => this.#press(event), { capture: true });
    addEventListener("keyup", (event) => this.#matching(event).forEach((index) => this.#hold(index, false)), { capture: true });
    // A key that is released in another window sends nothing here.
    addEventListener("blur", () => this.#buttons.forEach((_, index) => this.#hold(index, false)));
  }

  /** @param {Scene} scene */
  onSceneLoaded(scene) {
    this.#buttons = scene.buttons.map(({ agent, text, key, momentary }, index) => {
      const made = button(text, "", () => momentary || this.#session.send({ Edit: { actuator: `${agent}.press`, value: true } }));
      if (momentary) this.#makeHoldable(made, index);
      if (key) made.prepend(make("kbd", {}, key.toUpperCase()));
      return made;
    });
    byId("buttons").replaceChildren(...this.#buttons);
  }

  show() {
    const { lit = [] } = this.#session.frame;
    this.#buttons.forEach((made, index) => (made.ariaPressed = String(lit[index] ?? false)));
  }

  /** @type {(made: HTMLButtonElement, index: number) => void} */
  #makeHoldable(made, index) {
    made.style.touchAction = "none";
    made.onpointerdown = ({ pointerId }) => {
      made.setPointerCapture(pointerId);
      this.#hold(index, true);
    };
    made.onkeydown = made.onkeyup = ({ key, type }) => {
      if (key === " " || key === "Enter") this.#hold(index, type === "keydown");
    };
    made.onlostpointercapture = made.onblur = () => this.#hold(index, false);
  }

  /** @type {(index: number, down: boolean) => void} */
  #hold(index, down) {
    const { agent, momentary } = this.#session.broadcast?.scene.buttons[index] ?? {};
    if (agent && momentary) this.#session.send({ Hold: { button: agent, down } });
  }

  /** @type {(event: KeyboardEvent) => number[]} The buttons that have this key. */
  #matching(event) {
    const buttons = this.#session.broadcast?.scene.buttons ?? [];
    return buttons.flatMap(({ key }, index) => (key?.toLowerCase() === event.key.toLowerCase() ? [index] : []));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.repeat || isKeyForOthers(event)) return;
    for (const index of this.#matching(event)) {
      event.preventDefault();
      this.#hold(index, true);
      this.#buttons[index].click();
    }
  }
}
