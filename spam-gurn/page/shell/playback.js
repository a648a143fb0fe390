// Play, pause, step, speed, reset and scrub.

import { control, element, make, byId, setText } from "../base/dom.js";
import { counted, seconds } from "../base/format.js";
import { ARROWS } from "../base/pointer.js";

/** @import {Status} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */

export class Playback {
  #speed = element("speed", HTMLSelectElement);
  #scrub = element("scrub", HTMLInputElement);
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    const simple = /** @type {const} */ ({ reset: "Reset", back: "Back", step: "Step", cut: "Cut", "save-log": "SaveLog", "run-again": "RunAgain", "key-overrides": "KeyOverrides", pin: "Pin" });
    for (const [id, request] of Object.entries(simple)) control(id).onclick = () => session.send(request);
    control("play").onclick = () => {
      const { status } = session.frame;
      session.send(status?.finished ? "Replay" : status?.playing ? "Pause" : "Play");
    };
    this.#speed.onchange = () => session.send({ Speed: this.#speed.value === "Infinity" ? null : Number(this.#speed.value) });
    this.#scrub.onkeydown = (event) => {
      const [[by = 0] = [], { status }, scene] = [ARROWS[event.key], session.frame, session.broadcast?.scene];
      if (!by || !status || !scene) return;
      // The bar's own step may be too short to reach the next cycle.
      session.send({ Seek: status.time + by * Math.max(scene.step, (Number(this.#scrub.max) - scene.start) / 100) });
      event.preventDefault();
    };
    this.#scrub.oninput = () => session.send({ Seek: this.#scrub.valueAsNumber });
  }

  show() {
    const { frame: { status }, broadcast } = this.#session;
    if (!status || !broadcast) return;
    const { time, frontier, playing, finished, failure, speed, ahead, history, shared } = status;
    const { start, stop, step, no_history: cannotScrub } = broadcast.scene;
    this.#scrub.hidden = control("back").disabled = cannotScrub !== null;
    Object.assign(byId("no-history"), { hidden: cannotScrub === null, title: cannotScrub });
    setText(byId("no-history"), `No scrubbing: ${cannotScrub}`);
    setText(control("play"), finished ? "Replay" : playing && !failure ? "Pause" : "Play");
    control("step").disabled = shared || finished || failure !== null;
    this.#speed.disabled = shared;
    control("play").disabled = shared || failure !== null;
    control("key-overrides").hidden = !status.has_overridden;
    const value = String(speed ?? Infinity);
    if (![...this.#speed.options].some((option) => option.value === value)) {
      this.#speed.add(make("option", { value }, `${value}×`), [...this.#speed.options].find((it) => Number(it.value) > Number(value)));
    }
    if (this.#speed.value !== value) this.#speed.value = value;
    // The bar stands for the whole run, unless too little of that is known to be aimed at.
    const end = stop !== null && stop - start <= Math.max(60, 4 * (frontier - start)) ? stop : frontier;
    if (!this.#scrub.matches(":active")) Object.assign(this.#scrub, { min: start, max: end, value: time });
    this.#scrub.style.setProperty("--known", `${(100 * (frontier - start)) / (end - start) || 0}%`);
    this.#scrub.title = `Scrub. History takes about ${(history / 2 ** 20).toFixed(1)} MiB.`;
    setText(byId("time"), seconds(time, step));
    control("cut").hidden = ahead === 0;
    setText(control("cut"), `Forget ${counted(ahead, "input")} ahead`);
    setText(byId("state"), broadcast.question ? "Waiting for your answer" : stateOf(status));
    byId("state").classList.toggle("caution", status.behind);
  }
}

/** @type {(status: Status) => string} */
function stateOf({ behind, seeking, filling, finished }) {
  if (behind) return "The run cannot keep up with the clock";
  return seeking ? "Going there…" : filling ? "Filling in the past…" : finished ? "The run has ended" : "";
}
