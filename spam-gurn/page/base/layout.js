// Which views are open, how much room they have, and light or dark.

import { control, byId } from "./dom.js";
import { ARROWS, trackDrag } from "./pointer.js";

/** @import {Scene} from "./protocol.js" */
/** @import {Session} from "./session.js" */

const PANES = [["viewport", "graph", "text"], ["plots", "timeline"]];

export class Layout {
  #share = 0;

  /** @param {Session} session */
  constructor(session) {
    for (const views of PANES) {
      views.forEach((view, place) => {
        control(`${view}-tab`).onclick = () => open(view);
        control(`${view}-tab`).onkeydown = (event) => {
          const by = ARROWS[event.key]?.[0];
          if (!by) return;
          event.preventDefault();
          const next = views[(place + by + views.length) % views.length];
          open(next);
          control(`${next}-tab`).focus();
        };
      });
      open(views[0]);
    }

    const divider = byId("divider");
    trackDrag(divider, ({ clientY }) => {
      const { bottom, height } = (divider.parentElement ?? divider).getBoundingClientRect();
      this.#divide((100 * (bottom - clientY)) / height);
      session.refresh();
    });
    divider.onkeydown = (event) => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      this.#divide(this.#share - 5 * ARROWS[event.key][1]);
    };
    this.#divide(36);

    const [root, system] = [document.documentElement, matchMedia("(prefers-color-scheme: light)")];
    system.onchange = () => {
      root.dataset.theme = system.matches ? "light" : "dark";
      session.refresh();
    };
    root.dataset.theme = sessionStorage.getItem("theme") ?? (system.matches ? "light" : "dark");
    control("theme").onclick = () => {
      root.dataset.theme = root.dataset.theme === "light" ? "dark" : "light";
      sessionStorage.setItem("theme", root.dataset.theme);
    };
  }

  /**
   * @param {Scene} scene
   * @param {boolean} isOtherScene
   */
  onSceneLoaded({ displays }, isOtherScene) {
    if (!isOtherScene) return;
    for (const id of ["plots", "timeline", "inspector", "text"]) byId(id).scrollTo(0, 0);
    open(displays > 0 ? "viewport" : "graph");
    this.#divide(displays > 0 ? 36 : 50);
  }

  /** @param {number} share The height of the lower views, in percent. */
  #divide(share) {
    this.#share = Math.min(85, Math.max(10, share));
    byId("divider").ariaValueNow = this.#share.toFixed();
    document.body.style.setProperty("--lower", `${this.#share}%`);
  }
}

/** @param {string} view */
export function open(view) {
  for (const name of PANES.find((views) => views.includes(view)) ?? []) {
    Object.assign(control(`${name}-tab`), { ariaSelected: String(name === view), tabIndex: name === view ? 0 : -1 });
    for (const own of document.querySelectorAll(`#${name}, [data-for="${name}"]`)) own.toggleAttribute("hidden", name !== view);
  }
}
