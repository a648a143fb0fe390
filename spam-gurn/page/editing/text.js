// The scene's text as it would be saved, with its errors at their lines.

import { byId, make } from "../base/dom.js";

/** @import {Frame, Watch} from "../base/protocol.js" */

export class SceneText {
  #selected = "";

  /** @param {Partial<Watch>} watch */
  watch(watch) {
    watch.text = !byId("text").hidden;
  }

  /** @param {Frame} updates */
  show({ text: sent }) {
    if (!sent) return;
    const [first, last] = sent.selected ?? [-1, -1];
    const lines = sent.text.split(/\r?\n/).map((line, index) => {
      const faults = sent.faults.filter(([at]) => at === index).map(([, fault]) => make("p", { className: "fault" }, fault));
      return make("li", { className: first <= index && index <= last ? "selected" : "" }, make("code", {}, line), ...faults);
    });
    byId("text").replaceChildren(make("ol", {}, ...lines), sent.is_cut ? make("p", { className: "faint" }, "Only the first MiB is shown.") : "");
    if (this.#selected !== (this.#selected = String(first))) lines[first]?.scrollIntoView({ block: "nearest" });
  }
}
