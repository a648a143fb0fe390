// Laying a graph out from left to right, after Sugiyama: into layers, then in order within each, then in height.

/** @typedef {{width: number, height: number}} Size */
/** @typedef {{from: number, to: number, out: number, in: number}} Edge Boxes, and how far below their tops it leaves and arrives. */
/** @typedef {Size & {x: number, y: number, layer: number, alignments: Alignment[]}} Place */
/** @typedef {{own: number, other: Place, theirs: number}} Alignment Pulls a height on this place level with a height on the other. */

const GAP = { across: 64, boxes: 18, wires: 7 };
const SWEEPS = 24;

/**
 * @param {Size[]} sizes
 * @param {Edge[]} edges
 * @returns {Size & {places: Place[], paths: string[]}} With a path in SVG for each edge.
 */
export function layOut(sizes, edges) {
  const layers = rank(sizes.length, edges);
  /** @type {Place[]} */
  const places = sizes.map((size, box) => ({ ...size, x: 0, y: 0, layer: layers[box], alignments: [] }));
  const routes = edges.map((edge) => routeEdge(places[edge.from], places[edge.to], edge));
  /** @type {Place[][]} */
  const columns = Array.from({ length: Math.max(0, ...layers) + 1 }, () => []);
  for (const place of [...places, ...routes.flat()]) columns[place.layer].push(place);

  let x = GAP.across / 2;
  for (const column of columns) {
    const width = Math.max(0, ...column.map((place) => place.width));
    for (const place of column) Object.assign(place, place.height ? { x: x + (width - place.width) / 2 } : { x, width });
    x += width + GAP.across;
    stack(column, column.map(() => 0));
  }
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const column of sweep % 2 ? columns.toReversed() : columns) relax(column, sweep < SWEEPS - 4);
  }
  const all = columns.flat();
  const top = all.reduce((least, place) => Math.min(least, place.y), 0) - GAP.boxes;
  for (const place of all) place.y -= top;
  const height = all.reduce((most, place) => Math.max(most, place.y + place.height), 0) + GAP.boxes;
  return { width: x - GAP.across / 2, height, places, paths: edges.map((edge, index) => path(places, edge, routes[index])) };
}

/**
 * Each box's layer. The edges that close a circle are left to run backwards.
 * @param {number} count
 * @param {Edge[]} edges
 * @returns {number[]}
 */
function rank(count, edges) {
  const boxes = [...Array(count).keys()];
  const targets = boxes.map((box) => edges.filter(({ from }) => from === box).map(({ to }) => to));
  const surplus = boxes.map((box) => edges.filter(({ to }) => to === box).length / (1 + targets[box].length));
  /** @type {number[]} */
  const order = [];
  const seen = new Set();
  /** @type {(box: number) => void} */
  const visit = (box) => {
    if (seen.has(box)) return;
    seen.add(box);
    targets[box].forEach(visit);
    order.unshift(box);
  };
  boxes.toSorted((a, b) => surplus[a] - surplus[b]).forEach(visit);
  const ahead = boxes.map((box) => targets[box].filter((to) => order.indexOf(to) > order.indexOf(box)));
  const layers = boxes.map(() => 0);
  for (const box of order) for (const to of ahead[box]) layers[to] = Math.max(layers[to], layers[box] + 1);
  // A box with more ways out than in goes as far right as it can, which shortens wires.
  for (const box of order.toReversed()) {
    const waysIn = ahead.flat().filter((to) => to === box).length;
    if (ahead[box].length > waysIn) layers[box] = Math.min(...ahead[box].map((to) => layers[to])) - 1;
  }
  return layers;
}

/**
 * A place in each layer that an edge must cross, tied to the next. One that runs backwards passes its own ends too.
 * @param {Place} from
 * @param {Place} to
 * @param {Edge} edge
 * @returns {Place[]}
 */
function routeEdge(from, to, edge) {
  const count = to.layer > from.layer ? to.layer - from.layer - 1 : from.layer - to.layer + 1;
  const layerOf = (/** @type {number} */ index) => (to.layer > from.layer ? from.layer + 1 + index : from.layer - index);
  /** @type {Place[]} */
  const waypoints = Array.from({ length: count }, (_, index) => ({ width: 0, height: 0, x: 0, y: 0, layer: layerOf(index), alignments: [] }));
  [from, ...waypoints].forEach((a, index) => {
    const [b, own, theirs] = [waypoints[index] ?? to, index === 0 ? edge.out : 0, index === count ? edge.in : 0];
    b.alignments.push({ own: theirs, other: a, theirs: own });
    a.alignments.push({ own, other: b, theirs });
  });
  return waypoints;
}

/**
 * Moves a column's places towards what they are tied to.
 * @param {Place[]} column
 * @param {boolean} mayReorder
 */
function relax(column, mayReorder) {
  const pull = (/** @type {Place} */ { alignments, y }) =>
    alignments.length ? alignments.reduce((sum, { own, other, theirs }) => sum + other.y + theirs - own, 0) / alignments.length : y;
  const wanted = new Map(column.map((place) => [place, pull(place)]));
  const middle = (/** @type {Place} */ place) => (wanted.get(place) ?? 0) + place.height / 2;
  if (mayReorder) column.sort((a, b) => middle(a) - middle(b));
  stack(column, column.map((place) => wanted.get(place) ?? 0));
}

/**
 * Puts places in order, as near to the `wanted` heights as they can be with none overlapping: neighbours that would are pooled.
 * @param {Place[]} column
 * @param {number[]} wanted
 */
function stack(column, wanted) {
  /** @type {{sum: number, members: number[]}[]} */
  const pools = [];
  let offset = 0;
  const offsets = column.map((place, index) => {
    const above = column[index - 1];
    return (offset += above ? above.height + (above.height || place.height ? GAP.boxes : GAP.wires) : 0);
  });
  column.forEach((_, index) => {
    let pool = { sum: wanted[index] - offsets[index], members: [index] };
    for (let above; (above = pools.at(-1)) && above.sum / above.members.length > pool.sum / pool.members.length; pools.pop()) {
      pool = { sum: above.sum + pool.sum, members: [...above.members, ...pool.members] };
    }
    pools.push(pool);
  });
  for (const { sum, members } of pools) for (const index of members) column[index].y = sum / members.length + offsets[index];
}

/** @type {(places: Place[], edge: Edge, waypoints: Place[]) => string} */
function path(places, edge, waypoints) {
  const [from, to] = [places[edge.from], places[edge.to]];
  const heading = to.layer > from.layer ? 1 : -1;
  let [x, y, leaves] = [from.x + from.width, from.y + edge.out, 1];
  let d = `M${x} ${y}`;
  /** @type {(toX: number, toY: number, arrives: number) => void} */
  const curveTo = (toX, toY, arrives) => {
    const reach = leaves === arrives ? Math.abs(toX - x) / 2 : GAP.across * 0.55;
    const [first, second] = leaves === arrives ? [x, toX] : Array(2).fill(leaves > 0 ? Math.max(x, toX) : Math.min(x, toX));
    d += `C${first + leaves * reach} ${y} ${second - arrives * reach} ${toY} ${toX} ${toY}`;
  };
  for (const place of waypoints) {
    const ends = heading > 0 ? [place.x, place.x + place.width] : [place.x + place.width, place.x];
    curveTo(ends[0], place.y, heading);
    [x, y, leaves] = [ends[1], place.y, heading];
    d += `H${x}`;
  }
  curveTo(to.x - 5, to.y + edge.in, 1);
  return `${d}h4m-4 -3l4 3l-4 3`;
}
