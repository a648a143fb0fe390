// Drawing on a canvas in the style sheet's colours.

/** @typedef {CanvasRenderingContext2D} Pen */
/** @typedef {readonly [number, number, ...number[]]} Pixel */

export const FONT = "Inter, system-ui, sans-serif";

/** @type {Map<string, string>} */
const colours = new Map();

/**
 * Clears a canvas, and gives a pen that draws sharply in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @returns {Pen}
 */
export function blank(canvas) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = canvas.getContext("2d");
  if (!pen) throw new Error("this browser cannot draw on a canvas");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineCap = pen.lineJoin = "round";
  pen.font = `11px ${FONT}`;
  return pen;
}

/** @type {(name: string) => string} One of the style sheet's. */
export function colour(name) {
  const key = `${document.documentElement.dataset.theme} ${name}`;
  const found = colours.get(key) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  colours.set(key, found);
  return found;
}

/** @type {(pen: Pen, points: readonly Pixel[], style: string, width: number) => void} */
export function line(pen, points, style, width) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  Object.assign(pen, { strokeStyle: style, lineWidth: width }).stroke();
}

/** @type {(pen: Pen, points: readonly Pixel[], style: string) => void} */
export function polygon(pen, points, style) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.closePath();
  Object.assign(pen, { fillStyle: style }).fill();
}

/** @type {(pen: Pen, centre: Pixel, radius: number, style: string | CanvasGradient) => void} */
export function disc(pen, [x, y], radius, style) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle: style }).fill();
}

/** @type {(pen: Pen, centre: Pixel, radius: number, style: string, width: number) => void} */
export function ring(pen, [x, y], radius, style, width) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(pen, { strokeStyle: style, lineWidth: width }).stroke();
}

/** @type {(pen: Pen, text: string, at: Pixel, style: string, align: CanvasTextAlign, room?: number) => void} With a halo, to be read on lines. */
export function write(pen, text, [x, y], style, align, room) {
  Object.assign(pen, { textAlign: align, textBaseline: "middle", strokeStyle: colour("panel"), lineWidth: 3, fillStyle: style });
  pen.strokeText(text, x, y, room);
  pen.fillText(text, x, y, room);
}
