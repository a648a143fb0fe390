// Why the picked actuator has its value.

import { Keyed, setChildren, button, make, byId, setText } from "../base/dom.js";
import { counted, shown } from "../base/format.js";

/** @import {Explanation, Frame, Writer} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */

/** @type {Record<string, string>} */
const RESOLVERS = {
  Sum: "Sum adds its open writers, each times its weight.",
  Blend: "Blend takes the weighted mean of its open writers.",
  Priority: "Priority picks the open writer that ranks highest.",
  Latest: "Latest picks the writer that opened last.",
  Ask: "Ask has you decide where its writers overlap. The weights are then your answer.",
  Custom: "A resolver of the application's decides.",
};

export class Why {
  #title = make("h2");
  #value = make("b");
  #about = make("p", { className: "faint" });
  #reason = make("p");
  #writers = make("tbody");
  #table = make("table", {}, make("thead", {}, make("tr", {}, ...["Writer", "Value", "Weight", "Priority"].map((it) => make("th", {}, it)))), this.#writers);
  #forecast = make("p", { className: "forecast" });
  /** @type {Keyed<HTMLTableRowElement>} */
  #rows = new Keyed();

  /** @param {Session} session */
  constructor(session) {
    const key = button("Key this value", "", () => session.picked && session.send({ Key: session.picked }));
    const steward = button("Steward's settings", "quiet", () => session.picked && session.select(["stewards", session.picked]));
    key.id = "key-value";
    const heading = make("div", { className: "line" }, this.#title, this.#value, button("Close", "icon quiet", () => session.pick(null), "×"));
    byId("why").append(heading, this.#about, this.#reason, this.#table, this.#forecast, make("div", { className: "line" }, key, steward));
  }

  /** @param {Frame} updates */
  show({ why }) {
    if (why === undefined) return;
    byId("why").hidden = !why;
    if (!why) return;
    const { writers } = why;
    setText(this.#title, why.actuator);
    setText(this.#value, `${shown(why.value)} ${why.unit ?? ""}`);
    setText(this.#about, why.about ?? "");
    setText(this.#reason, reasonOf(why) + (why.more_writers ? ` ${counted(why.more_writers, "more writer")} not listed.` : ""));
    setText(this.#forecast, forecastOf(why));
    const rows = this.#rows.update(writers, (it) => it.name, () => make("tr", {}, ...[0, 1, 2, 3].map(() => make("td"))));
    rows.forEach((row, index) => fill(row, writers[index], why.reason === "overridden"));
    setChildren(this.#writers, rows);
    this.#table.hidden = writers.length === 0;
    this.#table.classList.toggle("weighed", writers.some((it) => it.weight !== null));
    this.#table.classList.toggle("ranked", writers.some((it) => it.priority !== null));
  }
}

/** @type {(row: HTMLTableRowElement, writer: Writer, isOverridden: boolean) => void} */
function fill(row, { name, value, weight, priority }, isOverridden) {
  [name, value === null ? "closed" : shown(value), shown(weight, 3), shown(priority, 3)].forEach((text, index) => setText(row.cells[index], text));
  row.cells[0].title = name;
  row.className = value === null || (isOverridden && name !== "override") ? "faint" : "";
}

/** @type {(why: Explanation) => string} */
function reasonOf({ reason, resolver, writers, value }) {
  const isOpen = writers.some((it) => it.value !== null);
  const idle = isOpen ? "Its open writers have no weight" : writers.length > 0 ? "No writer is open" : "Nothing writes it";
  const resolving = resolver ? RESOLVERS[resolver] : "";
  const later = resolver ? ` Its resolver is ${resolver}.` : "";
  return {
    overridden: `Your override outranks everything else.${later}`,
    written: value === null ? "Its writers conflict, and nobody has read it yet." : resolving || "Its open writer gives it.",
    kept: `${idle}, so it keeps its last value.${later}`,
    reset: `${idle}, so it has its declared value.${later}`,
    own: writers.length > 0 ? `${idle}, so its agent gives it.${later}` : "Its agent gives it.",
    events: "It carries events, and counts those of the last cycle.",
  }[reason];
}

/** @type {(why: Explanation) => string} */
function forecastOf({ writers, guessers }) {
  const sentences = [
    ...writers.filter((it) => it.guessed).map((it) => `In the last cycle, ${it.name} carried a value that was ${it.guessed}.`),
    ...guessers.map(([name, how]) => `For its reader ${name}, it was ${how}.`),
  ];
  return sentences.join(" ") || "Nothing was forecast.";
}
