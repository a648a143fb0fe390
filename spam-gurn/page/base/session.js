// What the components of the page share: the latest from the player, and what the person has picked.

import { connect } from "./connection.js";
import { make } from "./dom.js";

/** @import {Broadcast, Frame, Message, Request, Scene, Watch} from "./protocol.js" */

/**
 * @typedef {object} Component
 * @property {(scene: Scene, isOtherScene: boolean) => void} [onSceneLoaded] A scene has been loaded: another, or the same again.
 * @property {(watch: Watch) => void} [watch] Adds what it is looking at.
 * @property {(updates: Frame) => void} [show] With the sections that have come since the last call.
 */

const MOST_PLOTS = 32;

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
      (message) => this.#receive(message),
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
      /** @type {Watch} */
      const watch = { picked: this.picked, plots: this.plotted };
      for (const byId of this.#components) byId.watch?.(watch);
      this.send({ Watch: watch });
      for (const byId of this.#components) byId.show?.(updates);
    });
  }

  /** @param {string | null} actuator Picking the same actuator again clears the pick. */
  pick(actuator) {
    this.#change(() => (this.picked = actuator === this.picked ? null : actuator));
  }

  /** @param {string} actuator */
  togglePlot(actuator) {
    const others = this.plotted.filter((name) => name !== actuator);
    this.#change(() => (this.plotted = others.length < this.plotted.length ? others : [...others, actuator].slice(-MOST_PLOTS)));
  }

  /** @param {() => void} change */
  #change(change) {
    change();
    this.refresh();
  }

  /** @param {Message} message */
  #receive(message) {
    if ("frame" in message) for (const sections of [this.frame, this.#updates]) Object.assign(sections, message.frame);
    else if ("broadcast" in message) this.#read(message.broadcast);
    else if ("refusal" in message) this.refusal = { text: message.refusal };
    else download(message.file);
    this.refresh();
  }

  /** @param {Broadcast} broadcast */
  #read(broadcast) {
    const [before, { scene }, wasLost] = [this.broadcast?.scene, broadcast, this.isLost];
    [this.broadcast, this.isLost] = [broadcast, false];
    if (before?.load === scene.load && !wasLost) return;
    const isOtherScene = before?.name !== scene.name;
    if (isOtherScene) [this.picked, this.plotted] = [null, []];
    // After a reload the person's plots stay, and what the scene newly records joins them.
    const added = scene.recorded.filter((name) => isOtherScene || !before?.recorded.includes(name));
    this.plotted = [...new Set([...this.plotted, ...added])];
    document.title = `${scene.name} · SPAM`;
    for (const byId of this.#components) byId.onSceneLoaded?.(scene, isOtherScene);
  }
}

/** @param {{name: string, text: string}} file */
function download({ name, text }) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
