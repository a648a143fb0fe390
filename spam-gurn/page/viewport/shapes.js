// Drawing a picture's shapes. In space they are lit, and drawn from the furthest to the nearest.

import { FONT, colour, disc, line, polygon, ring, write } from "../base/canvas.js";
import { ticks } from "../base/format.js";
import { along, dot } from "./camera.js";

/** @import {Pen} from "../base/canvas.js" */
/** @import {Picture, Point, Shape} from "../base/protocol.js" */
/** @import {Camera, Seen} from "./camera.js" */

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

/** @type {(pen: Pen, picture: Picture, camera: Camera) => void} */
export function drawPicture(pen, { shapes, view }, camera) {
  const parts = shapes.flatMap((shape) => (shape.kind === "Cuboid" ? faces(shape, camera) : [shape]));
  const seen = parts.map((shape) => {
    const pixels = shape.points.map((point) => camera.toPixels(point));
    const nearness = shape.kind === "Label" ? Number.MAX_VALUE : pixels.reduce((sum, it) => sum + it[2] / pixels.length, 0);
    return { shape, pixels, nearness };
  });
  if (camera.isSolid) {
    drawFloor(pen, view, camera);
    seen.sort((a, b) => a.nearness - b.nearness);
  }
  pen.font = `600 12px ${FONT}`;
  for (const { shape, pixels } of seen) if (pixels.length > 0) drawShape(pen, shape, pixels, camera);
}

/** @type {(shape: Shape, camera: Camera) => Shape[]} */
function faces(shape, { isSolid }) {
  return (isSolid ? FACES : FACES.slice(-1)).map((face) => ({ ...shape, kind: "Polygon", points: face.map((it) => shape.points[it]) }));
}

/** @type {(pen: Pen, shape: Shape, pixels: Seen[], camera: Camera) => void} */
function drawShape(pen, shape, pixels, camera) {
  const [style, [first]] = [colour(COLOURS[shape.colour] ?? "ink"), pixels];
  const radius = Math.abs(shape.size * first[3]);
  const width = shape.colour === "Grid" ? 1 : 2;
  switch (shape.kind) {
    case "Points":
      return pixels.forEach((at) => disc(pen, at, 2.5, style));
    case "Line":
      return line(pen, pixels, style, width);
    case "Arrow":
      return drawArrow(pen, pixels, style);
    case "Disc":
      disc(pen, first, radius, style);
      return camera.isSolid ? shadeBall(pen, first, radius) : undefined;
    case "Ring":
      return ring(pen, first, radius, style, width);
    case "Polygon":
      polygon(pen, pixels, style);
      return camera.isSolid ? polygon(pen, pixels, `rgb(0 0 0 / ${shadow(shape.points, camera)})`) : undefined;
    case "Bone":
      return drawBone(pen, pixels, (shape.size * (first[3] + pixels[1][3])) / 2, style, camera.isSolid);
    case "Label":
      return write(pen, shape.text, first, style, "center");
    case "Trail":
      return drawTrail(pen, pixels, style);
  }
}

/** @type {(pen: Pen, ends: Seen[], style: string) => void} */
function drawArrow(pen, [from, to], style) {
  const [angle, size] = [Math.atan2(from[1] - to[1], from[0] - to[0]), Math.min(10, Math.hypot(from[0] - to[0], from[1] - to[1]))];
  /** @type {(turn: number) => [number, number]} */
  const barb = (turn) => [to[0] + size * Math.cos(angle + turn), to[1] + size * Math.sin(angle + turn)];
  line(pen, [from, to], style, 2);
  line(pen, [barb(0.45), to, barb(-0.45)], style, 2);
}

/** @type {(pen: Pen, ends: Seen[], radius: number, style: string, isSolid: boolean) => void} */
function drawBone(pen, ends, radius, style, isSolid) {
  line(pen, ends, style, Math.max(2, 2 * radius));
  if (radius < 4) return;
  if (!isSolid) return disc(pen, ends[0], 0.45 * radius, colour("panel"));
  line(pen, ends, "rgb(0 0 0 / 0.3)", 2 * radius);
  for (const [share, shade] of /** @type {const} */ ([[0.84, style], [0.55, "#ffffff1c"], [0.25, "#ffffff24"]])) {
    const shift = 0.6 * (1 - share) * radius;
    line(pen, ends.map(([x, y]) => [x - shift, y - shift]), shade, 2 * share * radius);
  }
}

/** @type {(pen: Pen, centre: Seen, radius: number) => void} */
function shadeBall(pen, centre, radius) {
  const [x, y] = centre;
  const light = pen.createRadialGradient(x - 0.35 * radius, y - 0.35 * radius, 0, x, y, radius);
  ["#ffffff50", "#80808000", "#00000058"].forEach((shade, index) => light.addColorStop(index / 2, shade));
  disc(pen, centre, radius, light);
}

/** @type {(corners: Point[], camera: Camera) => number} How dark a face is, with the light above the eye's left shoulder. */
function shadow([a, b = a, c = a], { axes: [right, up, back] }) {
  const [u, v, light] = [along(b, a, -1), along(c, a, -1), along(along(back, up, 0.9), right, -0.5)];
  /** @type {Point} */
  const normal = [u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]];
  return 0.5 * (1 - (Math.abs(dot(normal, light)) / Math.hypot(...normal) / Math.hypot(...light) || 0));
}

/** @type {(pen: Pen, pixels: Seen[], style: string) => void} A leap is dotted, so that it is not taken for a way. */
function drawTrail(pen, pixels, style) {
  const lengths = pixels.slice(1).map(([x, y], index) => Math.hypot(x - pixels[index][0], y - pixels[index][1]));
  const isLeap = (/** @type {number} */ index) => lengths[index] > 8 + 5 * Math.max(lengths[index - 1] ?? 0, lengths[index + 1] ?? 0);
  const stretch = Math.ceil(pixels.length / TRAIL_SHADES);
  pen.save();
  pen.lineCap = "butt";
  for (let from = 0, to = 1; to < pixels.length; to++) {
    if (!(isLeap(to - 1) || isLeap(to) || to % stretch === 0 || to === lengths.length)) continue;
    const youth = to / pixels.length;
    pen.globalAlpha = 0.12 + 0.78 * youth ** 1.3;
    pen.setLineDash(isLeap(from) ? [2, 5] : []);
    line(pen, pixels.slice(from, to + 1), style, 1.2 + 1.3 * youth);
    from = to;
  }
  pen.restore();
}

/** @type {(pen: Pen, view: [Point, Point], camera: Camera) => void} A grid under the view, and the axes in a corner. */
function drawFloor(pen, [[left, y, back], [right, , front]], camera) {
  /** @type {(...ends: Point[]) => void} */
  const rule = (...ends) => line(pen, ends.map((end) => camera.toPixels(end)), colour("line"), 1);
  const span = Math.max(right - left, front - back);
  for (const x of ticks(left, right, 20, span / 14)) rule([x, y, back], [x, y, front]);
  for (const z of ticks(back, front, 20, span / 14)) rule([left, y, z], [right, y, z]);
  const [x0, y0] = [30, pen.canvas.clientHeight - 30];
  ["alarm", "series-2", "series-0"].forEach((name, axis) => {
    const [dx, dy] = [camera.axes[0][axis], -camera.axes[1][axis]];
    line(pen, [[x0, y0], [x0 + 14 * dx, y0 + 14 * dy]], colour(name), 1.5);
    write(pen, "xyz"[axis], [x0 + 21 * dx, y0 + 21 * dy], colour(name), "center");
  });
}
