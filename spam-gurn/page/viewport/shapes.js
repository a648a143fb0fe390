// Drawing a picture's shapes flat, in their order.

import { FONT, colour, disc, line, polygon, ring, write } from "../base/canvas.js";

/** @import {Context} from "../base/canvas.js" */
/** @import {Shape} from "../base/protocol.js" */
/** @import {Camera, Projected} from "./camera.js" */

/** @type {Record<string, string>} */
export const COLOURS = {
  Plain: "ink",
  Faint: "faint",
  Grid: "line",
  Blue: "series-0",
  Orange: "series-1",
  Green: "series-2",
  Violet: "series-3",
  Red: "alarm",
};

/** A box's corners count in binary, with x the lowest bit. */
const FACES = [[0, 2, 6, 4], [1, 3, 7, 5], [0, 1, 5, 4], [2, 3, 7, 6], [0, 1, 3, 2], [4, 5, 7, 6]];

const TRAIL_SHADES = 16;

/** @type {(context: Context, shapes: Shape[], camera: Camera) => void} */
export function drawShapes(context, shapes, camera) {
  context.font = `600 12px ${FONT}`;
  for (const shape of shapes) {
    if (shape.points.length > 0) drawShape(context, shape, shape.points.map((point) => camera.toPixels(point)));
  }
}

/** @type {(context: Context, shape: Shape, pixels: Projected[]) => void} */
function drawShape(context, shape, pixels) {
  const [style, [first]] = [colour(COLOURS[shape.colour] ?? "ink"), pixels];
  const radius = Math.abs(shape.size * first[3]);
  const width = shape.colour === "Grid" ? 1 : 2;
  switch (shape.kind) {
    case "Points":
      return pixels.forEach((at) => disc(context, at, 2.5, style));
    case "Line":
      return line(context, pixels, style, width);
    case "Arrow":
      return drawArrow(context, pixels, style);
    case "Disc":
      return disc(context, first, radius, style);
    case "Ring":
      return ring(context, first, radius, style, width);
    case "Polygon":
      return polygon(context, pixels, style);
    case "Cuboid":
      return FACES.forEach((face) => polygon(context, face.map((corner) => pixels[corner]), style));
    case "Bone":
    case "Cylinder":
      return pairs(pixels).forEach((ends) => drawBone(context, ends, radius, style));
    case "Label":
      return write(context, shape.text, first, style, "center");
    case "Trail":
      return drawTrail(context, pixels, style);
  }
}

/** @type {<T>(items: T[]) => [T, T][]} */
export const pairs = (items) => items.flatMap((item, index) => (index % 2 ? [[items[index - 1], item]] : []));

/** @type {(pixels: Projected[]) => (index: number) => boolean} Whether a trail leaps from that point to the next. */
export function leaps(pixels) {
  const lengths = pixels.slice(1).map(([x, y], index) => Math.hypot(x - pixels[index][0], y - pixels[index][1]));
  return (index) => lengths[index] > 8 + 5 * Math.max(lengths[index - 1] ?? 0, lengths[index + 1] ?? 0);
}

/** @type {(context: Context, ends: Projected[], style: string) => void} */
function drawArrow(context, [from, to], style) {
  const [angle, size] = [Math.atan2(from[1] - to[1], from[0] - to[0]), Math.min(10, Math.hypot(from[0] - to[0], from[1] - to[1]))];
  /** @type {(turn: number) => [number, number]} */
  const barb = (turn) => [to[0] + size * Math.cos(angle + turn), to[1] + size * Math.sin(angle + turn)];
  line(context, [from, to], style, 2);
  line(context, [barb(0.45), to, barb(-0.45)], style, 2);
}

/** @type {(context: Context, ends: Projected[], radius: number, style: string) => void} */
function drawBone(context, ends, radius, style) {
  line(context, ends, style, Math.max(2, 2 * radius));
  if (radius >= 4) disc(context, ends[0], 0.45 * radius, colour("panel"));
}

/** @type {(context: Context, pixels: Projected[], style: string) => void} A leap is dotted, so that it is not taken for a way. */
function drawTrail(context, pixels, style) {
  const isLeap = leaps(pixels);
  const stretch = Math.ceil(pixels.length / TRAIL_SHADES);
  context.save();
  context.lineCap = "butt";
  for (let from = 0, to = 1; to < pixels.length; to++) {
    if (!(isLeap(to - 1) || isLeap(to) || to % stretch === 0 || to === pixels.length - 1)) continue;
    const youth = to / pixels.length;
    context.globalAlpha = 0.12 + 0.78 * youth ** 1.3;
    context.setLineDash(isLeap(from) ? [2, 5] : []);
    line(context, pixels.slice(from, to + 1), style, 1.2 + 1.3 * youth);
    from = to;
  }
  context.restore();
}

/** @type {(context: Context, camera: Camera) => void} In a corner. */
export function drawAxes(context, camera) {
  const [x0, y0] = [30, context.canvas.clientHeight - 30];
  ["alarm", "series-2", "series-0"].forEach((name, axis) => {
    const [dx, dy] = [camera.axes[0][axis], -camera.axes[1][axis]];
    line(context, [[x0, y0], [x0 + 14 * dx, y0 + 14 * dy]], colour(name), 1.5);
    write(context, "xyz"[axis], [x0 + 21 * dx, y0 + 21 * dy], colour(name), "center");
  });
}
