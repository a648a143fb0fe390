// What the components of the page share: the latest from the player, and what the person has picked.

import { connect } from "./connection.js";
import { make } from "./dom.js";

/** @import {Broadcast, Command, Edit, Frame, Message, Path, Request, Scene, Watch} from "./protocol.js" */

/**
 * @typedef {object} Component
 * @property {(scene: Scene, isOtherScene: boolean) => void} [onSceneLoaded] A scene has been loaded: another, or the same again.
 * @property {(watch: Partial<Watch>) => void} [watch] Adds what it is looking at.
 * @property {(updates: Frame) => void} [show] With the sections that have come since the last call.
 */

const MOST_PLOTS = 32;

/** @type {() => number} Edits that are sent with the same one are undone together. */
export const newGesture = () => Math.floor(Math.random() * 2 ** 48);

/** @type {(a: Path | null | undefined, b: Path | null | undefined) => boolean} */
export const isSamePath = (a, b) => Boolean(a) && JSON.stringify(a) === JSON.stringify(b);

export class Session {
  /** @type {Broadcast | null} */
  broadcast = null;
  /** @type {Frame} */
  frame = {};
  isLost = false;
  /** @type {{text: string} | null} What the player has last refused to do. */
  refusal = null;
  /** @type {string | null} The actuator that is explained. */
  picked = null;
  /** @type {Path | null} The part whose settings are shown. */
  selected = null;
  /** @type {string[]} */
  plotted = [];
  /** @type {(request: Request) => void} */
  send = () => {};

  /** @type {Component[]} */
  #components = [];
  /** @type {Frame} */
  #updates = {};
  #isDue = false;

  /** @param {Component[]} components */
  start(components) {
    this.#components = components;
    this.send = connect(
      (message) => this.receive(message),
      () => this.#change(() => (this.isLost = true)),
    );
    for (const event of ["resize", "click", "input", "keydown", "keyup"]) addEventListener(event, () => this.refresh());
  }

  /** Has the page drawn again, and the player asked for the next frame. So a page gets no more than it can draw. */
  refresh() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      const updates = this.#updates;
      [this.#isDue, this.#updates] = [false, {}];
      /** @type {Partial<Watch>} */
      const watch = { picked: this.picked, selected: this.selected, plots: this.plotted };
      for (const component of this.#components) component.watch?.(watch);
      this.send({ Watch: watch });
      for (const component of this.#components) component.show?.(updates);
    });
  }

  /** @param {string | null} actuator Picking the same actuator again clears the pick. */
  pick(actuator) {
    this.#change(() => (this.picked = actuator === this.picked ? null : actuator));
  }

  /** @param {Path | null} path */
  select(path) {
    this.#change(() => (this.selected = path));
  }

  /** @param {string} text Why something was not done. */
  refuse(text) {
    this.#change(() => (this.refusal = { text }));
  }

  /** @param {Command} command */
  author(command) {
    this.refusal = null;
    this.send({ Author: command });
  }

  /** @type {(edits: Edit[], gesture?: number) => void} */
  edit(edits, gesture) {
    this.author({ Edit: { edits, gesture } });
  }

  /** @param {string} actuator */
  togglePlot(actuator) {
    const others = this.plotted.filter((name) => name !== actuator);
    this.#plot(others.length < this.plotted.length ? others : [...others, actuator]);
  }

  /** @type {(old: string, name: string) => void} Plots go on under a new name. The old one stays too, for an undo. */
  followRename(old, name) {
    const inside = this.plotted.filter((it) => it === old || it.startsWith(`${old}.`) || it.startsWith(`${old}/`));
    this.#plot([...this.plotted, ...inside.map((it) => name + it.slice(old.length))]);
  }

  /** @param {Message} message */
  receive(message) {
    if ("frame" in message) {
      if ((message.frame.status ?? this.frame.status)?.run !== this.frame.status?.run) this.refusal = null;
      for (const sections of [this.frame, this.#updates]) Object.assign(sections, message.frame);
    } else if ("broadcast" in message) this.#read(message.broadcast);
    else if ("refusal" in message) this.refusal = { text: message.refusal };
    else if ("added" in message) this.selected = message.added;
    else download(message.file);
    this.refresh();
  }

  /** @param {() => void} change */
  #change(change) {
    change();
    this.refresh();
  }

  /** @param {string[]} actuators They outlast a reload of the page. */
  #plot(actuators) {
    this.#change(() => (this.plotted = [...new Set(actuators)].slice(-MOST_PLOTS)));
    sessionStorage.setItem(this.#storageKey, JSON.stringify(this.plotted));
  }

  get #storageKey() {
    return `plots of ${location.pathname.slice(0, 7)} ${this.broadcast?.scene.document}`;
  }

  /** @param {Broadcast} broadcast */
  #read(broadcast) {
    const [before, { scene }, wasLost] = [this.broadcast?.scene, broadcast, this.isLost];
    [this.broadcast, this.isLost] = [broadcast, false];
    if (before?.load === scene.load && !wasLost) return;
    const isOtherScene = before?.document !== scene.document;
    if (isOtherScene) [this.picked, this.selected] = [null, null];
    // After a change the person's plots stay, and what the scene newly records joins them.
    const stored = JSON.parse(sessionStorage.getItem(this.#storageKey) ?? "null") ?? scene.recorded;
    this.#plot(isOtherScene ? stored : [...this.plotted, ...scene.recorded.filter((name) => !before.recorded.includes(name))]);
    for (const component of this.#components) component.onSceneLoaded?.(scene, isOtherScene);
  }
}

/** @param {{name: string, text: string}} file */
function download({ name, text }) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
