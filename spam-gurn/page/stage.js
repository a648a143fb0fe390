// The picture of the pendulum.

import { blank, colour, disc, element, line, ring } from "./canvas.js";

/** @import {Figure, Point, Sample, Status} from "./connection.js" */
/** @typedef {{keys: Set<string>, spring: {bob: number, at: Point} | null}} Hands What this page's person is doing. */

const TRAIL_SECONDS = 5;
const TRAIL_SHADES = 24;

export class Stage {
  canvas = element("picture", HTMLCanvasElement);
  /** What the pointer takes hold of. They lie over the bobs of the dynamics. */
  handles = [element("bob1", HTMLElement), element("bob2", HTMLElement)];
  reach = 1;

  /** Pixels to a metre. */
  get scale() {
    return (0.43 * Math.min(this.canvas.clientWidth, this.canvas.clientHeight)) / this.reach;
  }

  /**
   * @param {Point} point
   * @returns {[number, number]}
   */
  toPixels([x, y]) {
    return [this.canvas.clientWidth / 2 + x * this.scale, this.canvas.clientHeight / 2 - y * this.scale];
  }

  /**
   * @param {PointerEvent} event
   * @returns {Point}
   */
  toMetres(event) {
    const box = this.canvas.getBoundingClientRect();
    return [(event.clientX - box.x - box.width / 2) / this.scale, (box.y + box.height / 2 - event.clientY) / this.scale];
  }

  /**
   * @param {Status} status
   * @param {Sample[]} samples
   * @param {Hands} hands
   * @param {boolean} blending
   */
  draw({ figure, ghosts, time }, samples, hands, blending) {
    if (!figure) return;
    const pen = blank(this.canvas);
    const dynamics = (blending && ghosts[0]) || figure;
    this.#drawDial(pen);
    this.#drawTrail(pen, samples, time);
    if (blending) {
      ghosts.forEach((ghost, index) => ghost && this.#drawGhost(pen, ghost, colour(`series-${2 + index}`)));
    }
    this.#drawHands(pen, dynamics, hands);
    this.#drawFigure(pen, figure);
    dynamics.forEach((bob, index) => {
      const [x, y] = this.toPixels(bob);
      this.handles[index].style.translate = `${x}px ${y}px`;
    });
  }

  /** @param {CanvasRenderingContext2D} pen */
  #drawDial(pen) {
    const style = colour("line");
    for (const share of [0.5, 1]) ring(pen, this.toPixels([0, 0]), share * this.reach * this.scale, style, 1);
    for (let tick = 0; tick < 72; tick++) {
      const angle = (tick * Math.PI) / 36;
      const ends = [1, tick % 6 ? 1.015 : 1.04].map((share) => share * this.reach);
      line(pen, ends.map((radius) => this.toPixels([radius * Math.sin(angle), radius * Math.cos(angle)])), style, 1);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Sample[]} samples
   * @param {number} now
   */
  #drawTrail(pen, samples, now) {
    const tips = samples.flatMap(({ time, tip }) => (tip && time > now - TRAIL_SECONDS ? [this.toPixels(tip)] : []));
    const style = colour("series-1");
    pen.save();
    pen.lineCap = "butt";
    for (let shade = 0; shade < TRAIL_SHADES; shade++) {
      const [from, to] = [shade, shade + 1].map((edge) => Math.floor((edge * tips.length) / TRAIL_SHADES));
      const youth = (shade + 1) / TRAIL_SHADES;
      pen.globalAlpha = 0.85 * youth ** 1.6;
      line(pen, tips.slice(from, to + 1), style, 1 + 1.8 * youth);
    }
    pen.restore();
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Figure} figure
   * @param {string} style
   */
  #drawGhost(pen, figure, style) {
    const bobs = figure.map((bob) => this.toPixels(bob));
    line(pen, [this.toPixels([0, 0]), ...bobs], style, 1.5);
    for (const bob of bobs) {
      disc(pen, bob, 9, colour("page"));
      ring(pen, bob, 9, style, 2);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {Figure} figure
   */
  #drawFigure(pen, figure) {
    const pivot = this.toPixels([0, 0]);
    const bobs = figure.map((bob) => this.toPixels(bob));
    line(pen, [pivot, ...bobs], colour("arm"), 4);
    disc(pen, pivot, 7, colour("page"));
    ring(pen, pivot, 7, colour("arm"), 3);
    bobs.forEach((bob, index) => {
      pen.shadowColor = colour(`series-${index}`);
      pen.shadowBlur = 14 * devicePixelRatio;
      disc(pen, bob, 16, pen.shadowColor);
    });
  }

  /**
   * The spring, and an arrow around each joint that a key turns.
   * @param {CanvasRenderingContext2D} pen
   * @param {Figure} figure
   * @param {Hands} hands
   */
  #drawHands(pen, figure, { keys, spring }) {
    const style = colour("text");
    if (spring) {
      pen.setLineDash([2, 6]);
      line(pen, [this.toPixels(figure[spring.bob - 1]), this.toPixels(spring.at)], style, 2);
      pen.setLineDash([]);
    }
    const holds = (/** @type {string} */ some) => Number([...some].some((key) => keys.has(key)));
    const turns = [holds("de") - holds("aq"), holds("lo") - holds("ju")];
    [this.toPixels([0, 0]), this.toPixels(figure[0])].forEach(([x, y], joint) => {
      /** @type {(angle: number, radius: number) => [number, number]} */
      const around = (angle, radius) => [x + radius * Math.sin(angle * turns[joint]), y + radius * Math.cos(angle)];
      if (turns[joint] === 0) return;
      line(pen, Array.from({ length: 25 }, (_, index) => around((index - 12) / 6, 30)), style, 2);
      line(pen, [around(1.72, 23), around(2, 30), around(1.8, 37)], style, 2);
    });
  }
}
