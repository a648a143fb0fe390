// What the page has to say: errors, failures, warnings, and a lost connection.

import { Keyed, setChildren, button, make, byId } from "../base/dom.js";

/** @import {Session} from "../base/session.js" */
/** @typedef {{kind: string, title: string, detail: string, dismiss?: () => void}} Notice */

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
      ...persistent("alarm", "The connection is lost", isLost ? "Trying again. Is spam still running?" : null),
      ...persistent("alarm code", "The scene has errors. The last good one stays.", broadcast?.load_error),
      ...persistent("alarm", "The run has failed", status?.failure),
      ...persistent("caution", "Time has not started", status?.waiting && `Waiting for ${status.waiting}.`),
      ...(refusal ? [{ kind: "caution", title: "That was not done", detail: refusal.text, dismiss: () => (session.refusal = null) }] : []),
      ...dismissible("The run warns", status?.warning),
      ...dismissible("The scene has warnings", broadcast?.scene.warnings).map((it) => ({ ...it, kind: "caution code folded" })),
    ];
    setChildren(byId("notices"), this.#shown.update(notices, (it) => it.title + it.detail, draw));
  }
}

/** @type {(notice: Notice) => HTMLElement} */
function draw({ kind, title, detail, dismiss }) {
  const words = make("details", { open: !kind.includes("folded") }, make("summary", {}, title), make("pre", {}, detail.trimEnd()));
  return make("div", { className: `notice ${kind}` }, words, ...(dismiss ? [button("Dismiss", "icon quiet", dismiss, "×")] : []));
}
