// Numbers and values as text, and round numbers for axes.

/** @import {Value} from "./protocol.js" */

/** @type {(value: number, count: number) => string} With no more than this many digits. */
export function digits(value, count) {
  const [rounded, size] = [Number(value.toPrecision(count)), Math.abs(value)];
  const isPlain = size === 0 || (size >= 1e-3 && size < 10 ** Math.max(count + 1, 6));
  return isPlain ? String(rounded) : value.toExponential(count > 6 ? count - 2 : Math.min(2, count - 2)).replace(/\.?0*e\+?/, "e");
}

/** @type {(value: Value | null, count?: number) => string} To be read, and not to be typed again. */
export function shown(value, count = 5) {
  if (value === null) return "–";
  if (Array.isArray(value)) return value.slice(0, 8).map((it) => shown(it, 3)).join(", ") + (value.length > 8 ? ", …" : "");
  return typeof value === "number" ? digits(value, count).replaceAll("-", "−") : String(value);
}

/** @type {(text: string) => number} NaN unless it is a finite number. */
export function parse(text) {
  const number = text.trim() === "" ? NaN : Number(text.replace("−", "-"));
  return Number.isFinite(number) ? number : NaN;
}

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(step: number) => number} Enough to tell one step from the next. */
const decimals = (step) => Math.min(15, Math.max(3, Math.ceil(-Math.log10(step))));

/** @type {(time: number, step: number) => string} */
export const seconds = (time, step) => `${time.toFixed(decimals(step))} s`;

/** @type {(time: number, step: number) => number} The very time that `seconds` shows. */
export const shownTime = (time, step) => Number(time.toFixed(decimals(step)));

/** @type {(value: number, step: number) => number} With no digit that is finer than a step. */
export function rounded(value, step) {
  const power = 10 ** Math.floor(Math.log10(step));
  return Number((Math.round(value / power) * power).toPrecision(15));
}

/**
 * What the arrow keys make of a number that was `first` when its field got the focus. It stops at zero on its way across.
 * @type {(value: number, by: number, first: number, range?: [number, number] | null) => number}
 */
export function nudged(value, by, first, range) {
  const step = 10 ** Math.floor(Math.log10(range ? (range[1] - range[0]) / 10 : Math.abs(first) || 1)) / 10;
  const next = value + by * step;
  return value * next < 0 || Math.abs(next) < 1e-9 * step ? 0 : Number(next.toPrecision(12));
}

/**
 * No more than about `count` round numbers in a range.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 * @param {number} finest The smallest distance between two.
 * @returns {number[]}
 */
export function ticks(low, high, count, finest = 0) {
  const rough = Math.max((high - low) / Math.max(count, 2), finest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.min(100, Math.floor(high / step) - first + 1) }, (_, index) => (first + index) * step);
}

/** @type {(value: number) => string} A round number in its shortest form. */
export function label(value) {
  const round = Number(value.toPrecision(14));
  const forms = [String(round), round.toExponential().replace("+", "")];
  return forms[Number(forms[0].length > Math.max(6, forms[1].length))].replaceAll("-", "−");
}

/** @type {(actuator: string) => string} Its name within its agent. */
export const ownName = (actuator) => actuator.slice(actuator.indexOf(".") + 1);
