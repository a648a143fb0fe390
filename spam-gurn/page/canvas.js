// Finding the page's elements, and making a canvas ready to draw on.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
export function element(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no #${id}`);
  return found;
}

/**
 * Clears a canvas, and gives a pen that draws sharply in CSS pixels.
 * @param {HTMLCanvasElement} canvas
 * @returns {CanvasRenderingContext2D}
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
  pen.font = "11px Inter, system-ui, sans-serif";
  return pen;
}

/**
 * One of the style sheet's colours.
 * @param {string} name
 * @returns {string}
 */
export function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/**
 * Strokes a line through some points.
 * @param {CanvasRenderingContext2D} pen
 * @param {[number, number][]} points
 * @param {string} style
 * @param {number} width
 */
export function line(pen, points, style, width) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.strokeStyle = style;
  pen.lineWidth = width;
  pen.stroke();
}

/** @type {(pen: CanvasRenderingContext2D, centre: [number, number], radius: number, style: string) => void} */
export function disc(pen, [x, y], radius, style) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = style;
  pen.fill();
}

/** @type {(pen: CanvasRenderingContext2D, centre: [number, number], radius: number, style: string, width: number) => void} */
export function ring(pen, centre, radius, style, width) {
  disc(pen, centre, radius, "transparent");
  pen.strokeStyle = style;
  pen.lineWidth = width;
  pen.stroke();
}
