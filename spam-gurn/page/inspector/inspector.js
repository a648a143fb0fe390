// Every agent with its actuators and its parameters, as a list to search.

import { Keyed, button, control, element, make, byId, setText } from "../base/dom.js";
import { counted, ownName } from "../base/format.js";
import { distinctName } from "../base/names.js";
import { VirtualList } from "../base/virtual-list.js";
import { SettingField } from "../editing/field.js";
import { Row } from "./row.js";

/** @import {Frame, InspectorRow, Scene, Setting, Watch} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */

/** @typedef {Pick<Row, "element" | "show"> & {update?: (setting: Setting) => void}} Listed */

const ROW_HEIGHT = 26;

export class Inspector {
  #search = element("search", HTMLInputElement);
  /** @type {Set<string>} */
  #folded = new Set();
  /** @type {Keyed<Listed>} */
  #known = new Keyed();
  /** @type {Listed[]} */
  #rows = [];
  #list;
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    this.#list = new VirtualList(byId("inspector"), ROW_HEIGHT, () => session.refresh());
    this.#search.oninput = () => ["inspector", "timeline"].forEach((id) => byId(id).scrollTo(0, 0));
    control("release-all").onclick = () => session.send("ReleaseAll");
  }

  /**
   * @param {Scene} _
   * @param {boolean} isOtherScene
   */
  onSceneLoaded(_, isOtherScene) {
    if (!isOtherScene) return;
    [this.#search.value, this.#folded] = ["", new Set()];
  }

  /** @param {Partial<Watch>} watch */
  watch(watch) {
    Object.assign(watch, { query: this.#search.value, inspector: this.#list.inView, folded: [...this.#folded] });
  }

  /** @param {Frame} updates */
  show({ rows: page }) {
    const { values = [], status } = this.#session.frame;
    if (page) {
      const names = page.rows.map((row) => ("group" in row ? row.group : ownName(row.name)));
      this.#rows = this.#known.update(
        page.rows,
        (row) => JSON.stringify("path" in row ? row.path : row),
        (row) => ("group" in row ? this.#heading(row, names) : "path" in row ? this.#parameter(row) : new Row(this.#session, row, ownName(row.name), names)),
      );
      page.rows.forEach((row, index) => "path" in row && this.#rows[index].update?.(row));
      this.#list.show(page, this.#rows.map((row) => row.element));
      byId("inspector").classList.toggle("empty", page.total === 0);
    }
    this.#rows.forEach((row, index) => row.show(values[index]));
    control("release-all").hidden = !status?.overrides;
    setText(control("release-all"), `Release ${counted(status?.overrides ?? 0, "override")}`);
  }

  /** @type {(group: Extract<InspectorRow, {group: string}>, neighbours: string[]) => Listed} */
  #heading({ group, kind, source }, neighbours) {
    const toggle = button("", "quiet", () => this.#folded.delete(group) || this.#folded.add(group));
    toggle.append(make("b", { title: group }, distinctName(group, neighbours)), make("span", { className: "faint" }, kind));
    const settings = source ? [button(`Settings of ${group}`, "settings quiet", () => this.#session.select(source), "Edit")] : [];
    const show = () => void (toggle.ariaExpanded = String(!this.#folded.has(group)));
    return { element: make("div", { className: "row heading" }, toggle, ...settings), show };
  }

  /** @type {(setting: Setting) => Listed} */
  #parameter({ path, name }) {
    const own = path.slice(path[0] === "subgraphs" ? 4 : ["agents", "nodes"].includes(String(path[0])) ? 2 : 0).filter((step) => step !== "params");
    const field = new SettingField(this.#session, path, { hasSlider: path[0] !== "clock" && path.at(-1) !== "seed" });
    const element = make("div", { className: "row parameter" }, make("span", { className: "name", title: name }, own.join(".")), field.element);
    return { element, show: () => {}, update: (setting) => field.show(setting) };
  }
}
