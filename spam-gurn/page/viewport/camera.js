// From a picture's space to the pixels of its panel, and back.

/** @import {Picture, Point} from "../base/protocol.js" */
/** @typedef {[x: number, y: number, nearness: number, scale: number]} Projected With the pixels to a unit at that place. */

/** How far away the eye is, in radii of what is in view at first. */
const DISTANCE = 3.5;

/** @type {(a: Point, b: Point) => number} */
export const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];

/** @type {(a: Point, b: Point, times: number) => Point} */
export const along = (a, b, times) => [a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]];

/** @type {(corners: [Point, Point]) => Point} */
const middle = ([low, high]) => along(low, along(high, low, -1), 0.5);

export class Camera {
  /** @type {[right: Point, up: Point, back: Point]} */
  axes = [[1, 0, 0], [0, 1, 0], [0, 0, 1]];
  /** Whether the person has moved it. */
  isMoved = false;
  /** @type {Point} */
  #centre = [0, 0, 0];
  #zoom = 1;
  #yaw = 0;
  #pitch = 0;
  #width = 1;
  #height = 1;
  /** @type {Pick<Picture, "view" | "eye">} */
  #home = { view: [[0, 0, 0], [1, 1, 0]], eye: null };

  get isSpatial() {
    return this.#home.eye !== null;
  }

  /** The same view in space, for a renderer: what it looks at, from how far, and the pixels to a unit there. */
  get lens() {
    const radius = Math.hypot(...along(this.#home.view[1], this.#home.view[0], -1)) / 2;
    return { centre: this.#centre, distance: DISTANCE * radius, scale: this.#scaleAt(0) };
  }

  /**
   * Until it is moved, it keeps to the picture's own view. After that, it still goes along when that view travels.
   * @param {Picture} picture
   * @param {HTMLElement} panel
   */
  aim({ view, eye }, { clientWidth, clientHeight }) {
    this.#centre = along(this.#centre, along(middle(view), middle(this.#home.view), -1), 1);
    [this.#home, this.#width, this.#height] = [{ view, eye }, clientWidth, clientHeight];
    if (!this.isMoved) this.reset();
  }

  reset() {
    const { view, eye } = this.#home;
    const [x, y, z] = eye ?? [0, 0, 1];
    [this.#centre, this.#zoom, this.isMoved] = [middle(view), 1, false];
    this.#turnTo(Math.atan2(x, z), Math.atan2(y, Math.hypot(x, z)));
  }

  /** @type {(dx: number, dy: number, isSecondary: boolean) => void} In space it orbits, unless it is the secondary drag. */
  drag(dx, dy, isSecondary) {
    this.isMoved = true;
    if (this.isSpatial && !isSecondary) this.#turnTo(this.#yaw - dx / 120, this.#pitch + dy / 120);
    else this.#centre = this.toSpace(this.#width / 2 - dx, this.#height / 2 - dy, this.#centre);
  }

  /** @type {(factor: number, x: number, y: number) => void} What is under the pointer stays there. */
  zoom(factor, x, y) {
    const before = this.toSpace(x, y, this.#centre);
    [this.#zoom, this.isMoved] = [Math.min(1e6, Math.max(1e-3, this.#zoom * factor)), true];
    this.#centre = along(this.#centre, along(before, this.toSpace(x, y, this.#centre), -1), 1);
  }

  /** @type {(point: Point) => Projected} */
  toPixels(point) {
    const [offset, [right, up, back]] = [along(point, this.#centre, -1), this.axes];
    const nearness = dot(offset, back);
    const scale = this.#scaleAt(nearness);
    return [this.#width / 2 + dot(offset, right) * scale, this.#height / 2 - dot(offset, up) * scale, nearness, scale];
  }

  /** @type {(x: number, y: number, beside: Point) => Point} The point under a pixel that is as near as `beside`. */
  toSpace(x, y, beside) {
    const [fromX, fromY, , scale] = this.toPixels(beside);
    return along(along(beside, this.axes[0], (x - fromX) / scale), this.axes[1], (fromY - y) / scale);
  }

  /** @type {(nearness: number) => number} */
  #scaleAt(nearness) {
    const size = along(this.#home.view[1], this.#home.view[0], -1);
    if (!this.isSpatial) return this.#zoom * Math.min(this.#width / size[0], this.#height / size[1]);
    const radius = Math.hypot(...size) / 2;
    const perspective = DISTANCE / Math.max(0.2, DISTANCE - nearness / radius);
    return (this.#zoom * perspective * Math.min(this.#width, this.#height)) / (1.85 * radius);
  }

  /** @type {(yaw: number, pitch: number) => void} */
  #turnTo(yaw, pitch) {
    [this.#yaw, this.#pitch] = [yaw, Math.min(Math.PI / 2, Math.max(-Math.PI / 2, pitch))];
    const [sy, cy, sp, cp] = [Math.sin(yaw), Math.cos(yaw), Math.sin(this.#pitch), Math.cos(this.#pitch)];
    this.axes = [[cy, 0, -sy], [-sy * sp, cp, -cy * sp], [sy * cp, sp, cy * cp]];
  }
}
