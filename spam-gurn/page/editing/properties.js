// All the settings of the selected part, with its errors in place.

import { Keyed, button, byId, make, setChildren, setText } from "../base/dom.js";
import { isSamePath } from "../base/session.js";
import { open } from "../base/layout.js";
import { ask } from "./dialog.js";
import { SettingField } from "./field.js";

/** @import {Frame, Part, Path, SettingGroup} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */
/** @import {Vocabulary} from "./completion.js" */
/** @typedef {Part["rows"][number]} Row */

export const ON_RENAMING = "Links, formulas and columns follow. Noise is drawn by name, so a part that has any gets other random values.";

export const CURVES = ["Linear", "Step", "Smooth", "EaseIn", "EaseOut", "EaseInOut"];

/** @type {Record<string, string[]>} By field: the words that it takes. */
const CHOICES = {
  curve: CURVES,
  forecast: ["Hold", "Linear", "Cubic"],
  deliver: ["All", "Last"],
  visible: ["Immediately", "AtCommit"],
  unwritten: ["Keep", "Reset"],
  ...Object.fromEntries(["convert", "repeat", "toggles", "momentary"].map((field) => [field, ["true", "false"]])),
};

/** The fields that name an actuator, and the maps whose keys are variables. */
const ACTUATORS = ["from", "to", "actuator", "anchor", "parameter", "record"];
const VARIABLES = ["params", "inputs", "states", "outputs", "events", "on"];

export class Properties {
  #heading = make("div", { className: "line" });
  #remarks = make("div");
  #list = make("div");
  /** @type {Keyed<{element: HTMLElement, show: (row: Row) => void}>} */
  #rows = new Keyed();
  /** @type {Path | null} The part that the heading is of. */
  #shown = null;
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    byId("properties").append(this.#heading, this.#remarks, this.#list);
  }

  /** @param {Frame} updates */
  show({ properties: part }) {
    if (part === undefined) return;
    byId("properties").hidden = !part;
    if (!part) return;
    if (!isSamePath([...part.path, part.name], this.#shown)) this.#head(part);
    const remarks = part.faults.map((fault) => make("p", { className: "fault" }, fault));
    this.#remarks.replaceChildren(...(part.note ? [make("p", { className: "faint" }, part.note)] : []), ...remarks);
    const rows = this.#rows.update(part.rows, (row) => JSON.stringify([row.path, row.group]), (row) => this.#row(row));
    rows.forEach((row, index) => row.show(part.rows[index]));
    setChildren(this.#list, rows.map((row) => row.element));
  }

  /** @param {Part} part */
  #head({ path, name, kind }) {
    const [session, section] = [this.#session, String(path.at(-2))];
    const isNamed = ["agents", "nodes"].includes(section) || (section === "links" && !/^(subgraphs\..*\.)?links\.\d+$/.test(name));
    const tools = [
      kind === "Keyframes" ? [button("Curve", "quiet", () => open("timeline"))] : [],
      isNamed ? [button("Rename", "quiet", () => this.#rename(path, section === "links" ? name : String(path.at(-1))))] : [],
      path.length > 0 ? [button("Delete", "quiet", () => removeParts(session, [path]))] : [],
    ];
    const title = make("h2", {}, name || "The scene", make("span", { className: "faint" }, name && ` ${kind}`));
    this.#heading.replaceChildren(title, ...tools.flat(), button("Close", "icon quiet", () => session.select(null), "×"));
    this.#shown = [...path, name];
    byId("properties").scrollTo(0, 0);
  }

  /** @type {(row: Row) => {element: HTMLElement, show: (row: Row) => void}} */
  #row({ path, name, depth, group }) {
    const [key, outer] = [String(path.at(-1)), String(path.at(-2))];
    const isVariable = VARIABLES.includes(outer) && typeof path.at(-1) === "string" && (path.length === 2 || path.at(-4) === "agents");
    const label = isVariable ? button(`Rename ${name}`, "name quiet", () => this.#rename(path, key), key) : make("span", { className: "name", title: name }, key);
    const [fault, remove] = [make("p", { className: "fault" }), button(`Remove ${name}`, "remove icon quiet", () => this.#session.edit([{ Remove: path }]), "×")];
    const field = group ? null : new SettingField(this.#session, path, { hasSlider: path[0] !== "clock", vocabulary: () => this.#vocabulary(path) });
    const element = make("div", { className: "property" }, label, field?.element ?? this.#group(path, name, group), remove, fault);
    element.style.setProperty("--depth", String(depth));
    /** @param {Row} row */
    const show = (row) => {
      field?.show(row);
      setText(fault, row.fault ?? "");
      remove.disabled = group ? depth === 0 : row.text === "" && depth === 0;
    };
    return { element, show };
  }

  /** @type {(path: Path, name: string, group: SettingGroup | null) => HTMLElement} */
  #group(path, name, group) {
    const { kind = "", more = 0, has_names: hasNames = false, first_value: value = null } = group ?? {};
    const about = make("span", { className: "faint" }, `${kind}${more ? ` ${more} more are in the file` : ""}`);
    const add = async () => {
      const key = hasNames ? await ask({ title: `A name for the new entry of ${name}`, yes: "Add", name: "" }) : "";
      const isTaken = this.#session.frame.properties?.rows.some((row) => isSamePath(row.path, [...path, key ?? ""]));
      if (isTaken) this.#session.refuse(`The name ${key} is taken.`);
      else if (key !== null && value) this.#session.edit([hasNames ? { Set: { path: [...path, key], value } } : { Insert: { path, values: [value] } }]);
    };
    return make("div", { className: "line" }, about, ...(value ? [button(`Add to ${name}`, "icon quiet", add, "+")] : []));
  }

  /** @type {(path: Path) => Vocabulary} */
  #vocabulary(path) {
    const { words = [], functions = [], actuators = [], resolvers = [] } = this.#session.frame.properties ?? {};
    const field = String(path.findLast((step) => typeof step === "string"));
    const whole = field === "resolve" ? resolvers : ACTUATORS.includes(field) ? actuators : Object.hasOwn(CHOICES, field) ? CHOICES[field] : null;
    const names = field === "stop_when" || (field === "when" && path.includes("motion")) ? actuators : field === "map" ? ["x", ...words] : words;
    return { isWhole: whole !== null, words: whole ?? [...names, ...functions.map((name) => `${name}(`)] };
  }

  /** @type {(path: Path, old: string) => Promise<void>} */
  async #rename(path, old) {
    const [session, to] = [this.#session, await ask({ title: `Rename ${old} everywhere`, detail: ON_RENAMING, yes: "Rename", name: old })];
    if (to === null || to === old) return;
    session.edit([{ Rename: { path, to } }]);
    const agent = path.length === 4 && path[0] === "agents" ? `${path[1]}.` : "";
    session.followRename(agent + old, agent + to);
    if (isSamePath(path, session.selected) && typeof path.at(-1) === "string") session.select(path.with(-1, to));
  }
}

/** @type {(session: Session, paths: Path[]) => void} Links go first and from the last, since each removal moves those after it. */
export function removeParts(session, paths) {
  const rank = (/** @type {Path} */ path) => (typeof path.at(-1) === "number" ? Number(path.at(-1)) : -1);
  session.edit(paths.toSorted((a, b) => rank(b) - rank(a)).map((path) => ({ Remove: path })));
  session.select(null);
}
