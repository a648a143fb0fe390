// The page's own shortcuts.

import { element, isTaken, part } from "../base/dom.js";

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
};

/** @type {Record<string, number>} */
const GEARS = { "-": -1, "+": 1, "=": 1 };

export function watchKeys() {
  const speed = element("speed", HTMLSelectElement);
  part("help").onclick = () => element("keys", HTMLDialogElement).showModal();
  addEventListener("keydown", (event) => {
    const [key, { target }] = [event.key.toLowerCase(), event];
    const pressesControl = key === " " && target instanceof Element && target.matches("button, select, summary, [type=checkbox], [type=radio]");
    if (isTaken(event) || event.defaultPrevented || pressesControl) return;
    if (key in CLICKS) part(CLICKS[key]).click();
    else if (key === "/") part("search").focus();
    else if (key in GEARS) {
      speed.selectedIndex = Math.min(speed.length - 1, Math.max(0, speed.selectedIndex + GEARS[key]));
      speed.dispatchEvent(new Event("change"));
    } else return;
    event.preventDefault();
  });
  // After a click, the space bar should pause, and not press that button again.
  addEventListener("click", ({ target, detail }) => detail > 0 && target instanceof Element && target.closest("button")?.blur());
}
