// The interface of the pendulum's input agent: its bobs, its keys and its slider all make gestures.

import { colour, line } from "../base/canvas.js";
import { element, isKeyForOthers, byId, setText } from "../base/dom.js";

/** @import {Context} from "../base/canvas.js" */
/** @import {Frame, Gesture, Hold, Picture, Scene} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */
/** @import {Camera} from "./camera.js" */
/** @import {Dragger} from "./handles.js" */

const LETTERS = [..."adjlqeuo"];

/** @type {Record<string, string>} */
const ARROWS = { ArrowLeft: "a", ArrowRight: "d", ArrowDown: "j", ArrowUp: "l" };

const BOBS = ["bob1", "bob2"];

export class Pendulum {
  #slider = element("slider", HTMLInputElement);
  /** @type {Set<string>} */
  #keys = new Set();
  /** @type {Hold | null} */
  #spring = null;
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    this.#slider.oninput = () => this.#make({ Slide: this.#slider.valueAsNumber });
    // At exactly a half, the blend of two opposite arms would jump.
    for (const [mode, level] of Object.entries({ free: 0, blend: 0.65 })) {
      byId(mode).onclick = () => {
        setBlending(level > 0);
        this.#make({ Slide: level });
      };
    }
    const keyOf = (/** @type {KeyboardEvent} */ { key }) => LETTERS.find((it) => it === key.toLowerCase()) ?? ARROWS[key];
    addEventListener("keydown", (event) => {
      const isOthers = isKeyForOthers(event) || event.defaultPrevented || (event.key in ARROWS && event.target !== document.body);
      if (!isOthers && !byId("pendulum").hidden) this.#setKey(keyOf(event), true);
    });
    addEventListener("keyup", (event) => this.#setKey(keyOf(event), false));
    // The window would not hear a key come up.
    addEventListener("blur", () => [...this.#keys].forEach((key) => this.#setKey(key, false)));
  }

  /** @param {Scene} scene */
  onSceneLoaded(scene) {
    byId("pendulum").hidden = !scene.takes_gestures;
  }

  /** @param {Frame} updates */
  show({ slider: level }) {
    if (typeof level !== "number") return;
    if (!this.#slider.matches(":active")) this.#slider.valueAsNumber = level;
    if (level > 0) setBlending(true);
    setText(byId("dynamics-weight"), (1 - level).toFixed(2));
    setText(byId("keyframes-weight"), level.toFixed(2));
  }

  /** @type {(handle: string) => Dragger | null} */
  draggerOf(handle) {
    const bob = BOBS.indexOf(handle) + 1;
    if (bob === 0 || byId("pendulum").hidden) return null;
    return {
      isUnmarked: true,
      move: ([x, y], isFirst, shift) => {
        /** @type {Hold} */
        const hold = { bob, at: [x, y] };
        this.#spring = (isFirst ? shift : this.#spring) ? hold : null;
        this.#make(isFirst ? (shift ? { Pull: hold } : { Grab: hold }) : { Move: hold.at });
      },
      drop: () => {
        this.#spring = null;
        this.#make("Release");
      },
    };
  }

  /** @type {(context: Context, picture: Picture, camera: Camera) => void} The spring, and an arrow around each joint that a key turns. */
  drawInputs(context, { shapes }, camera) {
    const bobs = shapes.filter(({ kind, text }) => kind === "Handle" && BOBS.includes(text)).map(({ points }) => camera.toPixels(points[0]));
    if (bobs.length < BOBS.length) return;
    const style = colour("text");
    if (this.#spring) {
      context.setLineDash([2, 6]);
      line(context, [bobs[this.#spring.bob - 1], camera.toPixels([...this.#spring.at, 0])], style, 2);
      context.setLineDash([]);
    }
    const holds = (/** @type {string} */ some) => Number([...some].some((key) => this.#keys.has(key)));
    const turns = [holds("de") - holds("aq"), holds("lo") - holds("ju")];
    [camera.toPixels([0, 0, 0]), bobs[0]].forEach(([x, y], joint) => {
      /** @type {(angle: number, radius: number) => [number, number]} */
      const around = (angle, radius) => [x + radius * Math.sin(angle * turns[joint]), y + radius * Math.cos(angle)];
      if (turns[joint] === 0) return;
      line(context, Array.from({ length: 25 }, (_, index) => around((index - 12) / 6, 30)), style, 2);
      line(context, [around(1.72, 23), around(2, 30), around(1.8, 37)], style, 2);
    });
  }

  /** @param {Gesture} gesture */
  #make(gesture) {
    this.#session.send({ Gesture: gesture });
  }

  /** @type {(key: string | undefined, down: boolean) => void} */
  #setKey(key, down) {
    if (key === undefined || this.#keys.has(key) === down) return;
    if (down) this.#keys.add(key);
    else this.#keys.delete(key);
    document.querySelector(`kbd[data-key="${key}"]`)?.classList.toggle("down", down);
    this.#make(down ? { Press: key } : { Lift: key });
  }
}

/** @param {boolean} blending */
function setBlending(blending) {
  byId("mixer").hidden = !blending;
  [byId("free").ariaPressed, byId("blend").ariaPressed] = [String(!blending), String(blending)];
}
