// Drawing a picture's shapes. In space they are lit, and drawn from the furthest to the nearest.

import { FONT, colour, disc, line, polygon, ring, write } from "../base/canvas.js";
import { ticks } from "../base/format.js";
import { along, dot } from "./camera.js";

/** @import {Context} from "../base/canvas.js" */
/** @import {Picture, Point, Shape} from "../base/protocol.js" */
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

/** @type {(context: Context, picture: Picture, camera: Camera) => void} */
export function drawPicture(context, { shapes, view }, camera) {
  const components = shapes.flatMap((shape) => (shape.kind === "Cuboid" ? faces(shape, camera) : [shape]));
  const seen = components.map((shape) => {
    const pixels = shape.points.map((point) => camera.toPixels(point));
    const nearness = shape.kind === "Label" ? Number.MAX_VALUE : pixels.reduce((sum, it) => sum + it[2] / pixels.length, 0);
    return { shape, pixels, nearness };
  });
  if (camera.isSpatial) {
    drawFloor(context, view, camera);
    seen.sort((a, b) => a.nearness - b.nearness);
  }
  context.font = `600 12px ${FONT}`;
  for (const { shape, pixels } of seen) if (pixels.length > 0) drawShape(context, shape, pixels, camera);
}

/** @type {(shape: Shape, camera: Camera) => Shape[]} */
function faces(shape, { isSpatial }) {
  return (isSpatial ? FACES : FACES.slice(-1)).map((face) => ({ ...shape, kind: "Polygon", points: face.map((it) => shape.points[it]) }));
}

/** @type {(context: Context, shape: Shape, pixels: Projected[], camera: Camera) => void} */
function drawShape(context, shape, pixels, camera) {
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
      disc(context, first, radius, style);
      return camera.isSpatial ? shadeBall(context, first, radius) : undefined;
    case "Ring":
      return ring(context, first, radius, style, width);
    case "Polygon":
      polygon(context, pixels, style);
      return camera.isSpatial ? polygon(context, pixels, `rgb(0 0 0 / ${shadow(shape.points, camera)})`) : undefined;
    case "Bone":
      return drawBone(context, pixels, (shape.size * (first[3] + pixels[1][3])) / 2, style, camera.isSpatial);
    case "Label":
      return write(context, shape.text, first, style, "center");
    case "Trail":
      return drawTrail(context, pixels, style);
  }
}

/** @type {(context: Context, ends: Projected[], style: string) => void} */
function drawArrow(context, [from, to], style) {
  const [angle, size] = [Math.atan2(from[1] - to[1], from[0] - to[0]), Math.min(10, Math.hypot(from[0] - to[0], from[1] - to[1]))];
  /** @type {(turn: number) => [number, number]} */
  const barb = (turn) => [to[0] + size * Math.cos(angle + turn), to[1] + size * Math.sin(angle + turn)];
  line(context, [from, to], style, 2);
  line(context, [barb(0.45), to, barb(-0.45)], style, 2);
}

/** @type {(context: Context, ends: Projected[], radius: number, style: string, isSpatial: boolean) => void} */
function drawBone(context, ends, radius, style, isSpatial) {
  line(context, ends, style, Math.max(2, 2 * radius));
  if (radius < 4) return;
  if (!isSpatial) return disc(context, ends[0], 0.45 * radius, colour("panel"));
  line(context, ends, "rgb(0 0 0 / 0.3)", 2 * radius);
  for (const [share, shade] of /** @type {const} */ ([[0.84, style], [0.55, "#ffffff1c"], [0.25, "#ffffff24"]])) {
    const shift = 0.6 * (1 - share) * radius;
    line(context, ends.map(([x, y]) => [x - shift, y - shift]), shade, 2 * share * radius);
  }
}

/** @type {(context: Context, centre: Projected, radius: number) => void} */
function shadeBall(context, centre, radius) {
  const [x, y] = centre;
  const light = context.createRadialGradient(x - 0.35 * radius, y - 0.35 * radius, 0, x, y, radius);
  ["#ffffff50", "#80808000", "#00000058"].forEach((shade, index) => light.addColorStop(index / 2, shade));
  disc(context, centre, radius, light);
}

/** @type {(corners: Point[], camera: Camera) => number} How dark a face is, with the light above the eye's left shoulder. */
function shadow([a, b = a, c = a], { axes: [right, up, back] }) {
  const [u, v, light] = [along(b, a, -1), along(c, a, -1), along(along(back, up, 0.9), right, -0.5)];
  /** @type {Point} */
  const normal = [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]];
  return 0.5 * (1 - (Math.abs(dot(normal, light)) / Math.hypot(...normal) / Math.hypot(...light) || 0));
}

/** @type {(context: Context, pixels: Projected[], style: string) => void} A leap is dotted, so that it is not taken for a way. */
function drawTrail(context, pixels, style) {
  const lengths = pixels.slice(1).map(([x, y], index) => Math.hypot(x - pixels[index][0], y - pixels[index][1]));
  const isLeap = (/** @type {number} */ index) => lengths[index] > 8 + 5 * Math.max(lengths[index - 1] ?? 0, lengths[index + 1] ?? 0);
  const stretch = Math.ceil(pixels.length / TRAIL_SHADES);
  context.save();
  context.lineCap = "butt";
  for (let from = 0, to = 1; to < pixels.length; to++) {
    if (!(isLeap(to - 1) || isLeap(to) || to % stretch === 0 || to === lengths.length)) continue;
    const youth = to / pixels.length;
    context.globalAlpha = 0.12 + 0.78 * youth ** 1.3;
    context.setLineDash(isLeap(from) ? [2, 5] : []);
    line(context, pixels.slice(from, to + 1), style, 1.2 + 1.3 * youth);
    from = to;
  }
  context.restore();
}

/** @type {(context: Context, view: [Point, Point], camera: Camera) => void} A grid under the view, and the axes in a corner. */
function drawFloor(context, [[left, y, back], [right, , front]], camera) {
  /** @type {(...ends: Point[]) => void} */
  const rule = (...ends) => line(context, ends.map((end) => camera.toPixels(end)), colour("line"), 1);
  const span = Math.max(right - left, front - back);
  for (const x of ticks(left, right, 20, span / 14)) rule([x, y, back], [x, y, front]);
  for (const z of ticks(back, front, 20, span / 14)) rule([left, y, z], [right, y, z]);
  const [x0, y0] = [30, context.canvas.clientHeight - 30];
  ["alarm", "series-2", "series-0"].forEach((name, axis) => {
    const [dx, dy] = [camera.axes[0][axis], -camera.axes[1][axis]];
    line(context, [[x0, y0], [x0 + 14 * dx, y0 + 14 * dy]], colour(name), 1.5);
    write(context, "xyz"[axis], [x0 + 21 * dx, y0 + 21 * dy], colour(name), "center");
  });
}
