// What the parts of the page share: the latest from the player, and what the person has picked.

import { connect } from "./connection.js";
import { make } from "./dom.js";

/** @import {Bulletin, Frame, Message, Request, Scene, Watch} from "./protocol.js" */

/**
 * @typedef {object} Part
 * @property {(scene: Scene, isOther: boolean) => void} [welcome] A scene has been loaded: another, or the same again.
 * @property {(watch: Watch) => void} [watch] Adds what it is looking at.
 * @property {(news: Frame) => void} [show] With the sections that have come since the last call.
 */

const MOST_PLOTS = 32;

export class Session {
  /** @type {Bulletin | null} */
  bulletin = null;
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

  /** @type {Part[]} */
  #parts = [];
  /** @type {Frame} */
  #news = {};
  #isDue = false;

  /** @param {Part[]} parts */
  start(parts) {
    this.#parts = parts;
    this.send = connect(
      (message) => this.#hear(message),
      () => this.#change(() => (this.isLost = true)),
    );
    for (const event of ["resize", "click", "input", "keydown", "keyup"]) addEventListener(event, () => this.refresh());
  }

  /** Has the page drawn again, and the player asked for the next frame. So a page gets no more than it can draw. */
  refresh() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      const news = this.#news;
      [this.#isDue, this.#news] = [false, {}];
      /** @type {Watch} */
      const watch = { picked: this.picked, plots: this.plotted };
      for (const part of this.#parts) part.watch?.(watch);
      this.send({ Watch: watch });
      for (const part of this.#parts) part.show?.(news);
    });
  }

  /** @param {string | null} actuator Picking it again lets it go. */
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
  #hear(message) {
    if ("frame" in message) for (const sections of [this.frame, this.#news]) Object.assign(sections, message.frame);
    else if ("bulletin" in message) this.#read(message.bulletin);
    else if ("refusal" in message) this.refusal = { text: message.refusal };
    else download(message.file);
    this.refresh();
  }

  /** @param {Bulletin} bulletin */
  #read(bulletin) {
    const [before, { scene }, wasLost] = [this.bulletin?.scene, bulletin, this.isLost];
    [this.bulletin, this.isLost] = [bulletin, false];
    if (before?.load === scene.load && !wasLost) return;
    const isOther = before?.name !== scene.name;
    if (isOther) [this.picked, this.plotted] = [null, []];
    // After a reload the person's plots stay, and what the scene newly records joins them.
    const added = scene.recorded.filter((name) => isOther || !before?.recorded.includes(name));
    this.plotted = [...new Set([...this.plotted, ...added])];
    document.title = `${scene.name} · SPAM`;
    for (const part of this.#parts) part.welcome?.(scene, isOther);
  }
}

/** @param {{name: string, text: string}} file */
function download({ name, text }) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
