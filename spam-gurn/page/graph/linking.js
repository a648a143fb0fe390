// Making a link from one actuator to another, with its type and its unit checked on the way.

import { byId, setText } from "../base/dom.js";
import { ask } from "../editing/dialog.js";

/** @import {Port} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */
/** @typedef {{from: Port, to: Port, verdict: "fits" | "needs-map" | "unfit", words: string}} Check */

export class Linking {
  /** @type {Port | null} Where the link that is being made starts. */
  start = null;
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
  }

  /** @param {Port | null} port */
  begin(port) {
    this.start = port;
    this.pointAt(null);
  }

  /** @type {(port: Port) => string} The class of a port while a link is being made. */
  classOf(port) {
    return this.start && port.actuator !== this.start.actuator ? check(this.start, port).verdict : "";
  }

  /** @param {Port | null} port Says what a link to it would do. */
  pointAt(port) {
    const found = this.start && port && check(this.start, port);
    Object.assign(byId("linking"), { hidden: !this.start, className: found?.verdict ?? "" });
    setText(byId("linking"), found?.words ?? `Link ${this.start?.actuator} to another actuator. Esc cancels.`);
    this.#session.refresh();
  }

  /** @param {Port} port */
  async end(port) {
    const start = this.start;
    this.begin(null);
    if (!start || start.actuator === port.actuator) return;
    const { from, to, verdict, words } = check(start, port);
    if (verdict === "unfit") return this.#session.refuse(words);
    const map = verdict === "fits" ? "" : await ask({ title: "A formula of x for the link", detail: words, yes: "Link", name: "x" });
    const fields = Object.entries({ from: from.actuator, to: to.actuator, map }).filter(([, text]) => text);
    const link = `(${fields.map(([field, text]) => `${field}: ${quoted(text ?? "")}`).join(", ")})`;
    if (map !== null) this.#session.edit([{ Insert: { path: ["links"], values: [link] } }]);
  }
}

/** @type {(text: string) => string} As RON. */
const quoted = (text) => `"${text.replace(/["\\]/g, "\\$&")}"`;

/** @type {(a: Port, b: Port) => Check} A drag that can only be meant the other way round is taken so. */
function check(a, b) {
  const [from, to] = a.takes && (!b.takes || (a.is_input && !b.is_input)) ? [b, a] : [a, b];
  /** @type {(verdict: Check["verdict"], words: string) => Check} */
  const found = (verdict, words) => ({ from, to, verdict, words });
  if (!to.takes) return found("unfit", `${from.actuator} and ${to.actuator} are both outputs.`);
  if (from.type.endsWith("events") !== to.type.endsWith("events")) return found("unfit", `Only one of ${from.actuator} and ${to.actuator} carries events.`);
  if (from.type !== to.type) return found("needs-map", `${from.actuator} is of type ${from.type}, and ${to.actuator} of type ${to.type}.`);
  const haveUnits = from.unit !== null && to.unit !== null;
  if (haveUnits && from.dimension !== to.dimension) return found("needs-map", `${from.unit} does not convert to ${to.unit}.`);
  return found("fits", `${from.actuator} → ${to.actuator}${haveUnits && from.unit !== to.unit ? `, from ${from.unit} to ${to.unit}` : ""}`);
}
