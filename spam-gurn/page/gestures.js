// From the pointer and the keys to gestures for the input agent.

/** @import {Gesture, Send} from "./connection.js" */
/** @import {Hands, Stage} from "./stage.js" */

const LETTERS = "adjlqeuo";

/** @type {Record<string, string>} */
const ARROWS = { ArrowLeft: "a", ArrowRight: "d", ArrowDown: "j", ArrowUp: "l" };

/**
 * @param {Stage} stage
 * @param {Send} send
 * @returns {Hands} Kept up to date.
 */
export function watchHands(stage, send) {
  /** @type {Hands} */
  const hands = { keys: new Set(), spring: null };
  const make = (/** @type {Gesture} */ gesture) => send({ Gesture: gesture });
  stage.handles.forEach((handle, index) => watchHandle(stage, handle, index + 1, hands, make));
  watchKeys(hands, make);
  return hands;
}

/**
 * @param {Stage} stage
 * @param {HTMLElement} handle
 * @param {number} bob
 * @param {Hands} hands
 * @param {(gesture: Gesture) => void} make
 */
function watchHandle(stage, handle, bob, hands, make) {
  handle.onpointerdown = (event) => {
    if (event.button !== 0) return;
    const hold = { bob, at: stage.toMetres(event) };
    handle.setPointerCapture(event.pointerId);
    handle.classList.add("held");
    hands.spring = event.shiftKey ? hold : null;
    make(event.shiftKey ? { Pull: hold } : { Grab: hold });
  };
  handle.onpointermove = (event) => {
    if (!handle.classList.contains("held")) return;
    if (hands.spring) hands.spring.at = stage.toMetres(event);
    make({ Move: stage.toMetres(event) });
  };
  handle.onpointerup = handle.onlostpointercapture = () => {
    if (!handle.classList.contains("held")) return;
    handle.classList.remove("held");
    hands.spring = null;
    make("Release");
  };
}

/**
 * @param {Hands} hands
 * @param {(gesture: Gesture) => void} make
 */
function watchKeys({ keys }, make) {
  /** @type {(key: string | undefined, down: boolean) => void} */
  const set = (key, down) => {
    if (key === undefined || keys.has(key) === down) return;
    if (down) keys.add(key);
    else keys.delete(key);
    document.querySelector(`kbd[data-key="${key}"]`)?.classList.toggle("down", down);
    make(down ? { Press: key } : { Lift: key });
  };
  const keyOf = (/** @type {KeyboardEvent} */ { key }) => [...LETTERS].find((c) => c === key.toLowerCase()) ?? ARROWS[key];
  addEventListener("keydown", (event) => {
    const inControl = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if (event.ctrlKey || event.metaKey || event.altKey || (inControl && event.key in ARROWS)) return;
    set(keyOf(event), true);
  });
  addEventListener("keyup", (event) => set(keyOf(event), false));
  // The window would not hear a key come up.
  addEventListener("blur", () => [...keys].forEach((key) => set(key, false)));
}
