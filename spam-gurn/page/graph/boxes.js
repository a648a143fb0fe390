// Drawing a box of the graph, with a row for each of its actuators.

import { FONT, clearCanvas } from "../base/canvas.js";
import { make, svg } from "../base/dom.js";
import { ownName } from "../base/format.js";
import { splitName } from "../base/names.js";

/** @import {Box, Port} from "../base/protocol.js" */
/** @import {Size} from "./layout.js" */

const [HEAD, PORT, PAD, WIDEST] = [38, 20, 10, 230];

const textMeasurer = clearCanvas(make("canvas"));

/** @type {(port: number | null) => number} How far below a box's top a wire meets it. */
export const levelOf = (port) => (port === null ? HEAD / 2 : HEAD + (port + 0.5) * PORT);

/** @type {(box: Box) => Size} */
export function sizeOf(box) {
  const widths = box.ports.map((port) => measure(labelOf(box, port), 400) + (port.resolver ? measure(port.resolver, 600) + PAD : 0));
  const width = Math.min(WIDEST, Math.max(56, measure(box.name, 600), measure(detailOf(box), 400), ...widths) + 2 * PAD + 1);
  return { width, height: HEAD + box.ports.length * PORT + (box.ports.length > 0 ? 3 : 0) };
}

/** @type {(box: Box, neighbours: string[]) => {element: SVGElement, head: SVGElement, ports: SVGElement[]}} */
export function drawBox(box, neighbours) {
  const { width, height } = sizeOf(box);
  const head = svg(
    "g",
    { class: "head" },
    svg("rect", { width, height, rx: 7 }),
    svg("text", { x: PAD, y: 16, class: "title" }, clipped(box.name, neighbours, width - 2 * PAD, 600)),
    svg("text", { x: PAD, y: 30, class: "detail" }, clipped(detailOf(box), [], width - 2 * PAD, 400)),
  );
  const labels = box.ports.map((port) => labelOf(box, port));
  const ports = box.ports.map(({ actuator, resolver, conflict, looped, takes, is_input: isInput }, index) => {
    const [y, room] = [HEAD + index * PORT, width - 2 * PAD - measure(resolver ?? "", 600)];
    return svg(
      "g",
      { class: `port${conflict ? " conflict" : ""}${looped ? " looped" : ""}`, "data-actuator": actuator },
      svg("rect", { x: 2, y: y + 1, width: width - 4, height: PORT - 2, rx: 4 }),
      ...[takes ? [0] : [], isInput ? [] : [width]].flat().map((cx) => svg("circle", { cx, cy: y + PORT / 2, r: 3.5 })),
      svg("text", { x: PAD, y: y + 14 }, clipped(labels[index], labels, room, 400)),
      svg("text", { x: width - PAD, y: y + 14, class: "resolver" }, resolver ?? ""),
    );
  });
  return { element: svg("g", { class: `box ${box.kind}${box.has_error ? " faulty" : ""}`, "data-name": box.name }, head, ...ports), head, ports };
}

/** @type {(box: Box) => string} */
const detailOf = ({ detail, more }) => (more > 0 ? `${detail}, ${more} more` : detail);

/** @type {(box: Box, port: Port) => string} In a sub-graph that is folded, it keeps its agent's name. */
const labelOf = ({ name }, { actuator }) => (actuator.startsWith(`${name}/`) ? actuator.slice(name.length + 1) : ownName(actuator));

/** @type {(text: string, weight: number) => number} */
const measure = (text, weight) => Object.assign(textMeasurer, { font: `${weight} 12px ${FONT}` }).measureText(text).width;

/** @type {(text: string, neighbours: string[], room: number, weight: number) => string} What it shares with a neighbour is cut first. */
function clipped(text, neighbours, room, weight) {
  if (measure(text, weight) <= room) return text;
  const parts = splitName(text, neighbours).map((part) => [...part].slice(0, 80));
  const isCut = parts.map(() => false);
  const joined = () => parts.map((part, index) => part.join("") + (isCut[index] ? "…" : "")).join("");
  while (measure(joined(), weight) > room && parts[1].length > 1) {
    const longest = parts[0].length + parts[2].length === 0 ? 1 : parts[0].length > parts[2].length ? 0 : 2;
    parts[longest].pop();
    isCut[longest] = true;
  }
  return joined();
}
