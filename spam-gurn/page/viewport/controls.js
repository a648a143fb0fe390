// The controls that agents declare: their keys, their handles, and the editors that are always in view.

import { Keyed, byId, isKeyForOthers, make, setChildren } from "../base/dom.js";
import { Row } from "../inspector/row.js";

/** @import {Operation, Scene, Shape} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */
/** @import {Dragger} from "./handles.js" */

/** @type {Record<string, string>} */
const SYMBOLS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };

export class Controls {
  /** @type {{agent: number, names: string[], mark: HTMLElement, isDown: boolean}[]} */
  #keys = [];
  /** @type {HTMLElement[]} Its part of the list of keys. */
  #listed = [];
  /** @type {Keyed<Row>} */
  #rows = new Keyed();
  #session;

  /** @param {Session} session */
  constructor(session) {
    this.#session = session;
    // An agent's keys take precedence over the page's own shortcuts. Arrows are its only while nothing else has a use for them.
    addEventListener("keydown", (event) => {
      const isFree = event.key.length === 1 || [document.body, byId("viewport")].some((it) => it === event.target);
      if (isFree && !isKeyForOthers(event) && !event.defaultPrevented && this.#setKey(event.key, true)) event.preventDefault();
    });
    addEventListener("keyup", (event) => this.#setKey(event.key, false));
    // The window would not hear a key come up.
    addEventListener("blur", () => this.#keys.forEach(({ names }) => this.#setKey(names[0], false)));
  }

  /** @param {Scene} scene */
  onSceneLoaded({ operated }) {
    const all = operated.flatMap(({ controls }, agent) => controls.filter((it) => !it.actuator).map((control) => ({ ...control, agent })));
    const before = this.#keys;
    this.#keys = [];
    const hints = all.map(({ agent, keys, label }) => {
      const marks = keys.map((names) => make("kbd", { title: names.map(keyName).join(" or ") }, keyName(names[0])));
      const isDown = (/** @type {string[]} */ names) => before.some((it) => it.isDown && it.names[0] === names[0]);
      keys.forEach((names, index) => this.#keys.push({ agent, names, mark: marks[index], isDown: isDown(names) }));
      return make("span", {}, ...marks, label);
    });
    byId("hints").replaceChildren(...hints);
    this.#listed.forEach((old) => old.remove());
    this.#listed = all.flatMap(({ keys, label }) => [make("dt", {}, ...keys.flat().map((name) => make("kbd", {}, keyName(name)))), make("dd", {}, label)]);
    byId("key-list").append(...this.#listed);
  }

  show() {
    const { frame: { pinned = [], pinned_values: readings = [] }, broadcast } = this.#session;
    const rows = this.#rows.update(pinned, (it) => JSON.stringify(it), ([field, label]) => new Row(this.#session, { ...field, label }, label));
    setChildren(byId("pinned"), rows.map((row) => row.element));
    rows.forEach((row, index) => row.show(readings[index]));
    byId("controls").hidden = !broadcast?.scene.buttons.length && !broadcast?.scene.operated.length;
  }

  /** @type {(handle: string) => Dragger | null} */
  draggerOf(handle) {
    if (this.#ownerOf(handle) < 0) return null;
    /** @type {(operation: Operation) => void} */
    const operate = (operation) => this.#session.send({ Operate: { agent: this.#ownerOf(handle), operation } });
    return { isUnmarked: true, move: (at, isFirst, shift) => operate(isFirst ? { Grab: { handle, at, shift } } : { Move: at }), drop: () => operate("Release") };
  }

  /** @type {(handles: string[]) => Shape[]} What the agents that have taken over these handles draw. */
  feedback(handles) {
    return [...new Set(handles.map((handle) => this.#ownerOf(handle)))].flatMap((agent) => this.#session.frame.feedback?.[agent] ?? []);
  }

  /** @type {(handle: string) => number} */
  #ownerOf(handle) {
    return (this.#session.broadcast?.scene.operated ?? []).findIndex(({ controls }) => controls.some(({ handles }) => handles.includes(handle)));
  }

  /** @type {(name: string, isDown: boolean) => boolean} Says whether any agent has that key. */
  #setKey(name, isDown) {
    const keys = this.#keys.filter(({ names }) => names.includes(name.length === 1 ? name.toLowerCase() : name));
    for (const key of keys.filter((it) => it.isDown !== isDown)) {
      key.isDown = isDown;
      key.mark.classList.toggle("down", isDown);
      this.#session.send({ Operate: { agent: key.agent, operation: isDown ? { Press: key.names[0] } : { Lift: key.names[0] } } });
    }
    return keys.length > 0;
  }
}

/** @type {(name: string) => string} */
const keyName = (name) => SYMBOLS[name] ?? (name.length === 1 ? name.toUpperCase() : name);
