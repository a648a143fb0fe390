// Playback, the two modes, and what the page has to say.

import { element } from "./canvas.js";

/** @import {Send, Status} from "./connection.js" */

export class Controls {
  /** Whether the keyframes and the slider are shown. */
  blending = false;
  #playing = true;
  #level = 0;
  #play = element("play", HTMLButtonElement);
  #step = element("step", HTMLButtonElement);
  #speed = element("speed", HTMLSelectElement);
  #slider = element("slider", HTMLInputElement);

  /** @param {Send} send */
  constructor(send) {
    const reset = element("reset", HTMLButtonElement);
    this.#play.onclick = () => send(this.#playing ? "Pause" : "Play");
    this.#step.onclick = () => send("Step");
    reset.onclick = () => send("Reset");
    this.#speed.onchange = () => send({ Speed: Number(this.#speed.value) });
    this.#slider.oninput = () => send({ Gesture: { Slide: this.#slider.valueAsNumber } });
    // At exactly a half, the blend of two opposite arms would jump.
    for (const [mode, level] of Object.entries({ free: 0, blend: 0.65 })) {
      element(mode, HTMLButtonElement).onclick = () => {
        this.#setBlending(level > 0);
        send({ Gesture: { Slide: level } });
      };
    }
    const changeSpeed = (/** @type {number} */ by) => {
      const option = this.#speed.options.item(this.#speed.selectedIndex + by);
      if (option) send({ Speed: Number(option.value) });
    };
    /** @type {Record<string, () => void>} */
    const shortcuts = {
      " ": () => this.#play.click(),
      ".": () => this.#step.click(),
      r: () => reset.click(),
      "-": () => changeSpeed(-1),
      "+": () => changeSpeed(1),
      "=": () => changeSpeed(1),
    };
    addEventListener("keydown", (event) => {
      const pressesControl = event.key === " " && event.target instanceof Element && event.target.matches("button, select");
      const action = shortcuts[event.key.toLowerCase()];
      if (!action || pressesControl || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    });
    // After a click, the space bar should pause, and not press that button again.
    addEventListener("click", ({ target, detail }) => detail > 0 && target instanceof HTMLButtonElement && target.blur());
  }

  /** @param {Status} status */
  show({ time, playing, finished, behind, failure, warning, speed, slider }) {
    this.#playing = playing;
    this.#play.textContent = playing && !finished && !failure ? "Pause" : "Play";
    this.#play.disabled = this.#step.disabled = finished || failure !== null;
    if (Number(this.#speed.value) !== speed) this.#speed.value = String(speed);
    element("time", HTMLElement).textContent = `${time.toFixed(3)} s`;
    // Another tab may have moved the slider.
    if (slider !== this.#level) {
      this.#level = slider;
      if (!this.#slider.matches(":active")) this.#slider.valueAsNumber = slider;
      if (slider > 0) this.#setBlending(true);
    }
    element("dynamics-weight", HTMLElement).textContent = (1 - slider).toFixed(2);
    element("keyframes-weight", HTMLElement).textContent = slider.toFixed(2);
    if (failure) announce(failure, true);
    else if (finished) announce("The run has ended. Reset starts it again.", false);
    else announce(behind ? "The run cannot keep up with the clock." : (warning ?? ""), false);
  }

  /** @param {boolean} blending */
  #setBlending(blending) {
    this.blending = blending;
    element("mixer", HTMLElement).hidden = !blending;
    element("free", HTMLElement).ariaPressed = String(!blending);
    element("blend", HTMLElement).ariaPressed = String(blending);
  }
}

/**
 * @param {string} text An empty one hides the notice.
 * @param {boolean} alarming
 */
export function announce(text, alarming) {
  const notice = element("notice", HTMLElement);
  if (notice.textContent !== text) notice.textContent = text;
  notice.hidden = text === "";
  notice.classList.toggle("alarm", alarming);
}
