// The built-in examples.

import { button, control, element, make, byId } from "../base/dom.js";

/** @import {Scene} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */

export class Gallery {
  #dialog = element("gallery", HTMLDialogElement);
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    control("scene").onclick = () => this.#dialog.showModal();
  }

  /** @param {Scene} scene */
  onSceneLoaded({ own, examples }) {
    /** @type {(title: string, about: string, example: string | null) => HTMLElement} */
    const card = (title, about, example) => {
      const made = button("", "card", () => {
        this.#session.send({ Open: example });
        this.#dialog.close();
      });
      made.append(make("b", {}, title), make("span", {}, about));
      return made;
    };
    const cards = examples.map(([example, about]) => card(example, about, example));
    byId("examples").replaceChildren(...(own ? [card(own, "The scene that you started with.", null)] : []), ...cards);
  }
}
