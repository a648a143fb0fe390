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
  }

  /** @param {Scene} scene */
  onSceneLoaded(scene) {
    this.#buttons = scene.buttons.map(({ agent, text, key }) => {
      const made = button(text, "", () => this.#session.send({ Edit: { actuator: `${agent}.press`, value: true } }));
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

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.repeat || isKeyForOthers(event)) return;
    this.#session.broadcast?.scene.buttons.forEach(({ key }, index) => {
      if (key?.toLowerCase() !== event.key.toLowerCase()) return;
      event.preventDefault();
      this.#buttons[index].click();
    });
  }
}
