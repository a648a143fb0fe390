// The page's own shortcuts.

import { element, isKeyForOthers, byId } from "../base/dom.js";

/** @type {Record<string, string>} What each key clicks. */
const CLICKS = {
  " ": "play",
  ",": "back",
  ".": "step",
  r: "reset",
  g: "scene",
  "?": "help",
  1: "viewport-tab",
  2: "graph-tab",
  3: "plots-tab",
  4: "timeline-tab",
  5: "text-tab",
  insert: "add",
};

/** @type {Record<string, number>} */
const SPEED_STEPS = { "-": -1, "+": 1, "=": 1 };

export function watchKeys() {
  const speed = element("speed", HTMLSelectElement);
  byId("help").onclick = () => element("keys", HTMLDialogElement).showModal();
  addEventListener("keydown", (event) => {
    const [key, { target }] = [event.key.toLowerCase(), event];
    const pressesControl = key === " " && target instanceof Element && target.matches("button, select, summary, [type=checkbox], [type=radio]");
    if (isKeyForOthers(event) || event.defaultPrevented || pressesControl) return;
    if (key in CLICKS) byId(CLICKS[key]).click();
    else if (key === "/") byId("search").focus();
    else if (key in SPEED_STEPS) {
      speed.selectedIndex = Math.min(speed.length - 1, Math.max(0, speed.selectedIndex + SPEED_STEPS[key]));
      speed.dispatchEvent(new Event("change"));
    } else return;
    event.preventDefault();
  });
  // The views prevent a press's default, which would leave the keys with the field that had them.
  const takeFocus = (/** @type {Event} */ { target }) => {
    if (!(target instanceof Element) || target.closest("input, select, dialog, aside, #curve")) return;
    const view = target.closest("#viewport, #graph");
    if (view instanceof HTMLElement) view.focus({ preventScroll: true });
    else if (document.activeElement instanceof HTMLInputElement) document.activeElement.blur();
  };
  addEventListener("pointerdown", takeFocus, { capture: true });
  // After a click, the space bar should pause, and not press that button again.
  addEventListener("click", ({ target, detail }) => detail > 0 && target instanceof Element && target.closest("button")?.blur());
}
