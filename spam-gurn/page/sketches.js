// The scene's sketches, side by side.

import { blank, colour, disc, element, line, ring } from "./canvas.js";

/** @import {Picture, Point, Shape} from "./connection.js" */

/** @type {Record<string, string>} */
const COLOURS = {
  Plain: "arm",
  Faint: "faint",
  Blue: "series-0",
  Orange: "series-1",
  Green: "series-2",
  Violet: "series-3",
  Red: "alarm",
};

const LONGEST_TRAIL = 2000;

export class Sketches {
  #grid = element("sketches", HTMLElement);
  /** @type {Panel[]} */
  #panels = [];

  /**
   * @param {Picture[]} pictures
   * @param {number} time
   */
  update(pictures, time) {
    if (pictures.length !== this.#panels.length) {
      this.#panels = pictures.map(() => new Panel());
      this.#grid.replaceChildren(...this.#panels.map((panel) => panel.figure));
      this.#grid.hidden = pictures.length === 0;
      const areWide = pictures.every(({ view: [[left, bottom], [right, top]] }) => right - left > 2.5 * (top - bottom));
      const few = areWide ? 1 : pictures.length;
      const columns = pictures.length <= 3 ? few : Math.ceil(Math.sqrt(pictures.length));
      this.#grid.style.setProperty("--columns", String(columns));
    }
    pictures.forEach((picture, index) => this.#panels[index].update(picture, time));
  }

  draw() {
    for (const panel of this.#panels) panel.draw();
  }
}

class Panel {
  figure = document.createElement("figure");
  #caption = this.figure.appendChild(document.createElement("figcaption"));
  #canvas = this.figure.appendChild(document.createElement("canvas"));
  /** @type {Picture | null} */
  #picture = null;
  /** @type {{time: number, at: Point}[][]} By shape. */
  #trails = [];

  /**
   * @param {Picture} picture
   * @param {number} time
   */
  update(picture, time) {
    this.#picture = picture;
    if (this.#caption.textContent !== picture.title) this.#caption.textContent = picture.title;
    this.#trails = picture.shapes.map(({ kind, points, size }, index) => {
      if (kind !== "Trail") return [];
      const earlier = (this.#trails[index] ?? []).filter((step) => time - size < step.time && step.time < time);
      return [...earlier.slice(-LONGEST_TRAIL), ...points.map((at) => ({ time, at }))];
    });
  }

  draw() {
    if (!this.#picture) return;
    const pen = blank(this.#canvas);
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const [[left, bottom], [right, top]] = this.#picture.view;
    const scale = Math.min(width / (right - left), height / (top - bottom));
    /** @type {(point: Point) => Point} */
    const toPixels = ([x, y]) => [width / 2 + (x - (left + right) / 2) * scale, height / 2 - (y - (bottom + top) / 2) * scale];
    this.#picture.shapes.forEach((shape, index) => {
      const points = shape.kind === "Trail" ? this.#trails[index].map(({ at }) => at) : shape.points;
      drawShape(pen, shape, points.map(toPixels), scale);
    });
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Shape} shape
 * @param {Point[]} pixels
 * @param {number} scale
 */
function drawShape(pen, { kind, colour: name, size, text }, pixels, scale) {
  const style = colour(COLOURS[name]);
  if (kind === "Line") return line(pen, pixels, style, 2);
  for (const at of pixels) {
    if (kind === "Disc") disc(pen, at, size * scale, style);
    else if (kind === "Ring") ring(pen, at, size * scale, style, 2);
    // A trail is dots, so that a jump shows as a gap.
    else if (kind === "Trail") disc(pen, at, 1, style);
    else Object.assign(pen, { fillStyle: style, textAlign: "center", textBaseline: "middle", font: "600 13px Inter, system-ui, sans-serif" }).fillText(text, ...at);
  }
}
