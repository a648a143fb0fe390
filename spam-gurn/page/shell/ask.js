// A steward's question: the person picks one of the competing writes, or blends them.

import { button, control, element, make, byId } from "../base/dom.js";
import { shown } from "../base/format.js";

/** @import {Question} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */

export class Ask {
  #form = element("ask", HTMLFormElement);
  /** @type {number | undefined} */
  #number;
  /** @type {Map<string, string>} By writer: where its slider was left. */
  #weights = new Map();
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
  }

  show() {
    const question = this.#session.isLost ? null : this.#session.broadcast?.question;
    if (question?.number === this.#number) return;
    this.#number = question?.number;
    this.#form.hidden = !question;
    if (question) this.#put(question);
  }

  /** @param {Question} question */
  #put({ number, actuator, time, claims, can_blend: canBlend }) {
    /** @type {(weights: number[]) => void} */
    const answer = (weights) => this.#session.send({ Answer: { question: number, weights, lasts: element("lasts", HTMLInputElement).checked } });
    const sliders = claims.map(([name]) => make("input", { type: "range", min: "0", max: "1", step: "0.01", value: this.#weights.get(name) ?? "0.5", ariaLabel: `Weight of ${name}`, hidden: !canBlend }));
    const shares = claims.map(() => make("output", { hidden: !canBlend }));
    const weights = () => sliders.map((slider) => slider.valueAsNumber);
    const weigh = () => {
      const total = weights().reduce((sum, weight) => sum + weight);
      weights().forEach((weight, index) => (shares[index].value = `${total ? Math.round((100 * weight) / total) : 0}%`));
      claims.forEach(([name], index) => this.#weights.set(name, sliders[index].value));
      Object.assign(control("mix"), { disabled: total === 0, hidden: !canBlend });
    };
    const rows = claims.map(([name, value], index) => {
      const pick = button("Pick", "", () => answer(claims.map((_, other) => Number(other === index))));
      pick.ariaLabel = `Pick ${name}`;
      return make("div", { className: "line" }, make("span", { title: name }, name), make("b", {}, shown(value)), sliders[index], shares[index], pick);
    });
    byId("ask-title").replaceChildren("Who is to have ", make("code", {}, actuator), ` at ${shown(time, 9)} s?`);
    byId("claims").replaceChildren(...rows);
    this.#form.oninput = weigh;
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      answer(weights());
    };
    weigh();
    // A key that was meant for something else must neither answer nor end a person's typing.
    if (!document.activeElement?.matches("[type=text], [type=search]")) this.#form.focus();
  }
}
