// Offering the resolvers for an actuator whose writers overlap, at its place in the graph.

import { button, byId, make } from "../base/dom.js";
import { clamp } from "../base/pointer.js";

/** @import {Session} from "../base/session.js" */

const RESOLVERS = {
  Sum: "adds them, each times its weight",
  Subtract: "takes the last one from the others",
  Blend: "takes their weighted mean",
  Priority: "lets the later link win",
  Latest: "lets the one that opens last win",
  Ask: "has you decide as it runs",
};

export class Conflict {
  #element = byId("conflict");
  /** @type {string | null} */
  #actuator = null;
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
  }

  show() {
    const actuator = this.#session.frame.status?.unresolved ?? null;
    if (actuator !== this.#actuator && actuator !== null) this.#offer(actuator);
    [this.#actuator, this.#element.hidden] = [actuator, actuator === null];
    if (actuator === null) return;
    const port = [...byId("graph").querySelectorAll(".port")].find((it) => it.getAttribute("data-actuator") === actuator);
    const [at, pane, own] = [port ?? byId("graph"), byId("upper"), this.#element].map((it) => it.getBoundingClientRect());
    const [x, y] = [clamp(at.right + 12 - pane.x, 8, pane.width - own.width - 8), clamp(at.y - pane.y, 42, pane.height - own.height - 8)];
    this.#element.style.translate = `${x}px ${y}px`;
  }

  /** @param {string} actuator */
  #offer(actuator) {
    const choices = Object.entries(RESOLVERS).flatMap(([by, about]) => [
      button(by, "", () => this.#session.edit([{ Resolve: { actuator, by } }])),
      make("span", { className: "faint" }, about),
    ]);
    const undo = [button("Undo", "quiet", () => this.#session.author("Undo")), make("span", { className: "faint" }, "takes back the last change")];
    this.#element.replaceChildren(make("h2", {}, "Several write ", make("code", {}, actuator), " at once"), ...choices, ...undo);
  }
}
