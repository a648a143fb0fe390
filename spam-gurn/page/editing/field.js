// One field of the scene's text. A number has a slider too, and anything else may have completion.

import { make } from "../base/dom.js";
import { nudged, parse, rounded } from "../base/format.js";
import { ARROWS } from "../base/pointer.js";
import { newGesture } from "../base/session.js";
import { Completion } from "./completion.js";

/** @import {Path, Setting} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */
/** @import {Vocabulary} from "./completion.js" */

export class SettingField {
  #input = make("input", { type: "text", spellcheck: false, autocomplete: "off" });
  #slider = make("input", { type: "range", hidden: true });
  /** As the scene has it. */
  #text = "";
  /** The nudges or the slider's moves that are undone together, and the number that they started from. */
  #gesture = { id: newGesture(), first: 0 };
  #hasSlider;
  #completion;
  #session;
  #path;

  /**
   * @param {Session} session
   * @param {Path} path
   * @param {{hasSlider: boolean, vocabulary?: () => Vocabulary}} options
   */
  constructor(session, path, { hasSlider, vocabulary }) {
    this.#session = session;
    this.#path = path;
    this.#hasSlider = hasSlider;
    const [input, slider] = [this.#input, this.#slider];
    this.#completion = new Completion(input, () => input.classList.add("typed"));
    this.element = make("div", { className: "setting" }, slider, input, this.#completion.element);
    input.onfocus = () => {
      this.#beginGesture();
      if (vocabulary && input.value === "") this.#completion.update(vocabulary());
    };
    input.oninput = () => {
      input.classList.add("typed");
      if (vocabulary) this.#completion.update(vocabulary());
    };
    input.onblur = () => this.#commit();
    input.onkeydown = (event) => this.#press(event);
    slider.onpointerdown = slider.onblur = () => this.#beginGesture();
    slider.oninput = () => this.#send((input.value = String(rounded(slider.valueAsNumber, Number(slider.step)))), this.#gesture.id);
    slider.onchange = () => this.#fitSlider(slider.valueAsNumber);
  }

  /** @param {Setting} setting */
  show({ name, text, is_number: isNumber, help, fault }) {
    const [input, slider] = [this.#input, this.#slider];
    this.#text = text;
    Object.assign(input, { ariaLabel: name, placeholder: help, title: fault ?? (help || name), ariaInvalid: String(fault !== null) });
    Object.assign(slider, { ariaLabel: name, hidden: !this.#hasSlider || !isNumber || Number.isNaN(parse(text)) });
    if (slider.matches(":active")) return;
    if (!input.matches(".typed") && input.value !== text) input.value = text;
    if (!slider.hidden) this.#fitSlider(parse(text));
  }

  /** @param {number} value The slider's range stays until that reaches its end, or is lost in it. */
  #fitSlider(value) {
    const [slider, size] = [this.#slider, Math.abs(value)];
    const isLost = size > 0 && size < Number(slider.max) / 100 && document.activeElement !== slider;
    if (slider.max === "" || size >= Number(slider.max) || value < Number(slider.min) || isLost) {
      const power = 10 ** Math.floor(Math.log10(2 * size || 1));
      const end = rounded(power * ([1, 2, 5].find((factor) => factor * power >= 2 * size) ?? 10), power);
      Object.assign(slider, { min: value < 0 ? -end : 0, max: end, step: rounded(power / 100, power / 100) });
    }
    slider.value = String(value);
  }

  #beginGesture() {
    this.#gesture = { id: newGesture(), first: parse(this.#input.value) };
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [input, by] = [this.#input, -(ARROWS[event.key]?.[1] ?? 0) * (event.shiftKey ? 10 : 1)];
    if (this.#completion.press(event.key)) return event.preventDefault();
    if (event.key === "Enter") this.#commit();
    else if (event.key === "Escape") {
      input.value = this.#text;
      input.blur();
    } else if (by && !Number.isNaN(parse(input.value))) {
      if (input.matches(".typed")) this.#beginGesture();
      this.#send((input.value = String(nudged(parse(input.value), by, this.#gesture.first))), this.#gesture.id);
    } else return;
    event.preventDefault();
  }

  #commit() {
    const input = this.#input;
    this.#completion.close();
    if (input.matches(".typed") && input.value !== this.#text) this.#send(input.value);
    input.classList.remove("typed");
    this.#beginGesture();
  }

  /** @type {(text: string, gesture?: number) => void} */
  #send(text, gesture) {
    this.#input.classList.remove("typed");
    this.#session.author({ Type: { path: this.#path, text, gesture } });
  }
}
