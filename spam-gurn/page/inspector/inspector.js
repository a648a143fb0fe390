// Every agent and actuator, as a list to search.

import { Keyed, button, control, element, make, byId, setText } from "../base/dom.js";
import { counted, ownName } from "../base/format.js";
import { VirtualList } from "../base/virtual-list.js";
import { Row } from "./row.js";

/** @import {Frame, Group, Scene, Watch} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */

const ROW_HEIGHT = 26;

export class Inspector {
  #search = element("search", HTMLInputElement);
  /** @type {Set<string>} */
  #folded = new Set();
  /** @type {Keyed<Pick<Row, "element" | "show">>} */
  #known = new Keyed();
  /** @type {Pick<Row, "element" | "show">[]} */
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
    byId("inspector").scrollTo(0, 0);
  }

  /** @param {Watch} watch */
  watch(watch) {
    Object.assign(watch, { query: this.#search.value, inspector: this.#list.inView, folded: [...this.#folded] });
  }

  /** @param {Frame} updates */
  show({ rows: page }) {
    const { values = [], status } = this.#session.frame;
    if (page) {
      this.#rows = this.#known.update(
        page.rows,
        (row) => JSON.stringify(row),
        (row) => ("group" in row ? this.#heading(row) : new Row(this.#session, row, ownName(row.name))),
      );
      this.#list.show(page, this.#rows.map((row) => row.element));
      byId("inspector").classList.toggle("empty", page.total === 0);
    }
    this.#rows.forEach((row, index) => row.show(values[index]));
    control("release-all").hidden = !status?.overrides;
    setText(control("release-all"), `Release ${counted(status?.overrides ?? 0, "override")}`);
  }

  /**
   * @param {Group} group
   * @returns {Pick<Row, "element" | "show">}
   */
  #heading({ group, kind }) {
    const toggle = button("", "quiet", () => this.#folded.delete(group) || this.#folded.add(group));
    toggle.append(make("b", { title: group }, group), make("span", { className: "faint" }, kind));
    const show = () => void (toggle.ariaExpanded = String(!this.#folded.has(group)));
    return { element: make("div", { className: "row heading" }, toggle), show };
  }
}
