// The scene's own controls: its buttons with their keys, and its networks' sliders.

import { Keyed, setChildren, button, isKeyForOthers, make, byId } from "../base/dom.js";
import { Row } from "../inspector/row.js";

/** @import {Scene} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */

export class Buttons {
  /** @type {HTMLButtonElement[]} */
  #buttons = [];
  /** @type {Keyed<Row>} */
  #rows = new Keyed();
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
    const { lit = [], pinned = [], pinned_values: readings = [] } = this.#session.frame;
    this.#buttons.forEach((made, index) => (made.ariaPressed = String(lit[index] ?? false)));
    const rows = this.#rows.update(pinned, (it) => JSON.stringify(it), (it) => new Row(this.#session, it, it.name));
    setChildren(byId("pinned"), rows.map((row) => row.element));
    rows.forEach((row, index) => row.show(readings[index]));
    byId("controls").hidden = this.#buttons.length + rows.length === 0;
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
