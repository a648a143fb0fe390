// What the page has to say: errors, failures, warnings, and a lost connection.

import { Keyed, setChildren, button, make, byId } from "../base/dom.js";
import { saveCopy } from "../editing/document.js";

/** @import {Session} from "../base/session.js" */
/** @typedef {{kind: string, title: string, detail: string, dismiss?: () => void, actions?: HTMLElement[]}} Notice */

export class Notices {
  /** @type {Keyed<HTMLElement>} */
  #shown = new Keyed();
  /** @type {Record<string, string>} By title: the detail that the person has put away. */
  #dismissed = {};
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
  }

  show() {
    const session = this.#session;
    const { isLost, broadcast, refusal, frame: { status } } = session;
    /** @type {(kind: string, title: string, detail?: string | null) => Notice[]} */
    const persistent = (kind, title, detail) => (detail ? [{ kind, title, detail }] : []);
    /** @type {(title: string, detail?: string | null) => Notice[]} */
    const dismissible = (title, detail) =>
      detail && this.#dismissed[title] !== detail ? [{ kind: "caution", title, detail, dismiss: () => (this.#dismissed[title] = detail) }] : [];
    /** @type {Notice[]} */
    const notices = [
      ...persistent("alarm", "The connection is lost", isLost ? "Trying again. If spam has been started anew, open the address that it has printed." : null),
      ...(broadcast?.document.is_outdated ? [this.#outdated()] : []),
      // What has been edited here has its errors in place.
      ...persistent(`alarm code ${broadcast?.document.is_edited ? "folded" : ""}`, "The scene has errors. The last good one stays.", broadcast?.load_error),
      ...persistent("alarm", "The run has failed", status?.failure),
      ...persistent("caution", "Time has not started", status?.waiting && `Waiting for ${status.waiting}.`),
      ...(refusal ? [{ kind: "caution", title: "That was not done", detail: refusal.text, dismiss: () => (session.refusal = null) }] : []),
      ...dismissible("The run warns", status?.warning),
      ...dismissible("The scene has warnings", broadcast?.scene.warnings).map((it) => ({ ...it, kind: "caution code folded" })),
    ];
    setChildren(byId("notices"), this.#shown.update(notices, (it) => it.title + it.detail, draw));
  }

  /** @returns {Notice} */
  #outdated() {
    const actions = [button("Save a copy", "", () => saveCopy(this.#session)), button("Load the file", "", () => this.#session.author("Revert"))];
    const detail = "It will not be overwritten. If you load it, Undo brings your edits back.";
    return { kind: "caution", title: "The file has changed on disk", detail, actions };
  }

  /**
   * @param {unknown} _
   * @param {boolean} isOtherScene
   */
  onSceneLoaded(_, isOtherScene) {
    if (isOtherScene) this.#dismissed = {};
  }
}

/** @type {(notice: Notice) => HTMLElement} */
function draw({ kind, title, detail, dismiss, actions = [] }) {
  const words = make("details", { open: !kind.includes("folded") }, make("summary", {}, title, make("small", {}, detail.split("\n")[0])), make("pre", {}, detail.trimEnd()), ...actions);
  return make("div", { className: `notice ${kind}` }, words, ...(dismiss ? [button("Dismiss", "icon quiet", dismiss, "×")] : []));
}
