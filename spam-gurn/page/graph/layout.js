// Where boxes and wires go. Dagre lays the graph out from left to right, and a box that a person has moved stays where it was put.

import { Graph, layout } from "@dagrejs/dagre";

/** @typedef {{x: number, y: number}} Spot */
/** @typedef {{width: number, height: number}} Size */
/** @typedef {Spot & Size & {isAsLaidOut: boolean}} Place Its top left corner, and its size. */
/** @typedef {{from: number, to: number, out: number, in: number}} Edge Boxes, and how far below their tops it leaves and arrives. */

const GAP = { across: 64, boxes: 22, wires: 7 };

/**
 * @param {(Size & {at: [number, number] | null})[]} boxes
 * @param {Edge[]} edges
 * @returns {{places: Place[], bends: Spot[][]}} With the points through which each edge passes between boxes.
 */
export function layOut(boxes, edges) {
  const graph = new Graph().setGraph({ rankdir: "LR", ranksep: GAP.across, nodesep: GAP.boxes, edgesep: GAP.wires });
  boxes.forEach(({ width, height }, index) => graph.setNode(`${index}`, { width, height }));
  for (const { from, to } of edges) if (from !== to) graph.setEdge(`${from}`, `${to}`, {});
  if (boxes.length > 0) layout(graph);
  const places = boxes.map(({ width, height, at }, index) => {
    const { x, y } = graph.node(`${index}`);
    return { width, height, x: at?.[0] ?? x - width / 2, y: at?.[1] ?? y - height / 2, isAsLaidOut: at === null };
  });
  const settled = places.filter((place) => !place.isAsLaidOut);
  for (const place of places.filter((it) => it.isAsLaidOut)) {
    for (let other; (other = settled.find((it) => overlap(it, place))); ) Object.assign(place, { y: other.y + other.height + GAP.boxes, isAsLaidOut: false });
    settled.push(place);
  }
  return { places, bends: edges.map(({ from, to }) => graph.edge(`${from}`, `${to}`)?.points.slice(2, -2) ?? []) };
}

/** @type {(a: Place, b: Place) => boolean} */
const overlap = (a, b) => a.x < b.x + b.width + 8 && b.x < a.x + a.width + 8 && a.y < b.y + b.height + 8 && b.y < a.y + a.height + 8;

/** @type {(points: Spot[]) => string} A path in SVG that is level at each point. */
export function curve([first, ...rest]) {
  const piece = (/** @type {Spot} */ to, /** @type {number} */ index) => {
    const from = rest[index - 1] ?? first;
    return `C${(from.x + to.x) / 2} ${from.y} ${(from.x + to.x) / 2} ${to.y} ${to.x} ${to.y}`;
  };
  return `M${first.x} ${first.y}${rest.map(piece).join("")}`;
}

/**
 * The path of each edge in SVG, with its arrowhead, and the bounds of all. One that leads back goes round below the boxes on its way.
 * @param {Place[]} places
 * @param {Edge[]} edges
 * @param {Spot[][]} bends
 * @returns {Spot & Size & {paths: string[]}}
 */
export function route(places, edges, bends) {
  let [backwards, bottom] = [0, Math.max(0, ...places.map((it) => it.y + it.height))];
  const paths = edges.map((edge, index) => {
    const [source, target] = [places[edge.from], places[edge.to]];
    const [from, to] = [{ x: source.x + source.width, y: source.y + edge.out }, { x: target.x - 4, y: target.y + edge.in }];
    const head = `m-5 -3.5l5 3.5l-5 3.5`;
    if (from.x + 16 < to.x) return curve([from, ...(source.isAsLaidOut && target.isAsLaidOut ? bends[index] : []), to]) + head;
    const [passed, extra] = [places.filter((it) => it.x <= from.x && it.x + it.width >= to.x), GAP.wires * (backwards++ % 6)];
    const [y, side] = [Math.max(from.y, to.y, ...passed.map((it) => it.y + it.height)) + 14 + extra, 12 + extra / 2];
    bottom = Math.max(bottom, y);
    return `M${from.x} ${from.y}h${side}V${y}H${to.x - side}V${to.y}H${to.x}${head}`;
  });
  const [x, y] = [Math.min(0, ...places.map((it) => it.x)) - GAP.across / 2, Math.min(0, ...places.map((it) => it.y)) - GAP.boxes];
  return { x, y, width: Math.max(0, ...places.map((it) => it.x + it.width)) + GAP.across / 2 - x, height: bottom + GAP.boxes - y, paths };
}
