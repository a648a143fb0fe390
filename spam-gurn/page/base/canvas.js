// Drawing on a canvas in the style sheet's colours.

/** @typedef {CanvasRenderingContext2D} Context */
/** @typedef {readonly [number, number, ...number[]]} Pixel */

export const FONT = "Inter, system-ui, sans-serif";

/** @type {Map<string, string>} */
const colours = new Map();

/**
 * Clears a canvas, and gives a pen that draws sharply in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @returns {Context}
 */
export function clearCanvas(canvas) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d");
  if (!context) throw new Error("this browser cannot draw on a canvas");
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.lineCap = context.lineJoin = "round";
  context.font = `11px ${FONT}`;
  return context;
}

/** @type {(name: string) => string} One of the style sheet's. */
export function colour(name) {
  const key = `${document.documentElement.dataset.theme} ${name}`;
  const found = colours.get(key) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
  colours.set(key, found);
  return found;
}

/** @type {(context: Context, points: readonly Pixel[], style: string, width: number) => void} */
export function line(context, points, style, width) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  Object.assign(context, { strokeStyle: style, lineWidth: width }).stroke();
}

/** @type {(context: Context, points: readonly Pixel[], style: string) => void} */
export function polygon(context, points, style) {
  context.beginPath();
  for (const [x, y] of points) context.lineTo(x, y);
  context.closePath();
  Object.assign(context, { fillStyle: style }).fill();
}

/** @type {(context: Context, centre: Pixel, radius: number, style: string | CanvasGradient) => void} */
export function disc(context, [x, y], radius, style) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle: style }).fill();
}

/** @type {(context: Context, centre: Pixel, radius: number, style: string, width: number) => void} */
export function ring(context, [x, y], radius, style, width) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(context, { strokeStyle: style, lineWidth: width }).stroke();
}

/** @type {(context: Context, text: string, at: Pixel, style: string, align: CanvasTextAlign, room?: number) => void} With a halo, to be read on lines. */
export function write(context, text, [x, y], style, align, room) {
  Object.assign(context, { textAlign: align, textBaseline: "middle", strokeStyle: colour("panel"), lineWidth: 3, fillStyle: style });
  context.strokeText(text, x, y, room);
  context.fillText(text, x, y, room);
}
