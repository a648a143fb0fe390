// The recorded columns against time. Columns of one unit share a plot.

import { blank, colour, element, line } from "./canvas.js";

/** @import {Heading, Sample} from "./connection.js" */

const SERIES_COLOURS = 4;
const AXIS = { left: 46, bottom: 18, top: 6 };

/**
 * Fills the page with empty plots.
 * @param {Heading[]} columns
 * @returns {Plot[]}
 */
export function makePlots(columns) {
  /** @type {Map<string, (Heading & {column: number})[]>} */
  const groups = new Map();
  columns.forEach((heading, column) => {
    const kind = heading.name.endsWith(".step_size") ? "step size" : `in ${heading.unit ?? heading.name.split("[")[0]}`;
    groups.set(kind, [...(groups.get(kind) ?? []), { ...heading, column }]);
  });
  const plots = [...groups].map(([kind, series]) => new Plot(series, kind === "step size"));
  element("plots", HTMLElement).replaceChildren(...plots.map((plot) => plot.figure));
  return plots;
}

export class Plot {
  figure = document.createElement("figure");
  #canvas = document.createElement("canvas");

  /**
   * @param {(Heading & {column: number})[]} series
   * @param {boolean} logarithmic
   */
  constructor(series, logarithmic) {
    const caption = document.createElement("figcaption");
    this.logarithmic = logarithmic;
    this.series = series.map((heading, index) => {
      const [label, readout] = [document.createElement("span"), document.createElement("b")];
      const shade = `series-${index % SERIES_COLOURS}`;
      label.style.color = `var(--${shade})`;
      label.append(heading.name, readout);
      caption.append(label);
      return { ...heading, readout, shade };
    });
    this.figure.append(caption, this.#canvas);
  }

  /**
   * @param {Sample[]} samples
   * @param {number} span The seconds across the plot.
   */
  draw(samples, span) {
    const pen = blank(this.#canvas);
    const curves = this.series.map(({ column, readout, unit }) => {
      const latest = samples.at(-1)?.values[column] ?? null;
      readout.textContent = latest === null ? "–" : `${digits(latest, 5)} ${unit ?? ""}`;
      return samples.flatMap(({ time, values }) => {
        const level = this.logarithmic ? Math.log10(values[column] ?? NaN) : (values[column] ?? NaN);
        return Number.isFinite(level) ? [{ time, level }] : [];
      });
    });
    const levels = curves.flat().map(({ level }) => level);
    if (levels.length === 0) return;
    const [low, high] = this.#range(levels);
    const start = Math.max(samples[0].time, samples[samples.length - 1].time - span);
    const [width, height] = [this.#canvas.clientWidth, this.#canvas.clientHeight - AXIS.bottom];
    const toX = (/** @type {number} */ time) => AXIS.left + ((time - start) / span) * (width - AXIS.left - 1);
    const toY = (/** @type {number} */ level) => height - ((level - low) / (high - low)) * (height - AXIS.top);

    pen.fillStyle = colour("faint");
    Object.assign(pen, { textAlign: "right", textBaseline: "middle" });
    for (const level of ticks(low, high, height / 15, this.logarithmic ? 1 : 0)) {
      line(pen, [[AXIS.left, toY(level)], [width, toY(level)]], colour("line"), 1);
      pen.fillText(label(this.logarithmic ? 10 ** level : level), AXIS.left - 8, toY(level));
    }
    Object.assign(pen, { textAlign: "center", textBaseline: "bottom" });
    for (const time of ticks(start, start + 0.96 * span, width / 60, 0)) {
      pen.fillText(`${label(time)} s`, toX(time), height + AXIS.bottom);
    }
    pen.beginPath();
    pen.rect(AXIS.left, 0, width, height + 2);
    pen.clip();
    curves.forEach((curve, index) => {
      line(pen, curve.map(({ time, level }) => [toX(time), toY(level)]), colour(this.series[index].shade), 1.5);
    });
  }

  /**
   * What is constant but for rounding is drawn flat, not magnified into noise.
   * @param {number[]} levels
   * @returns {[number, number]}
   */
  #range(levels) {
    const low = levels.reduce((a, b) => Math.min(a, b));
    const high = levels.reduce((a, b) => Math.max(a, b));
    if (this.logarithmic) return [Math.floor(low), Math.floor(high) + 1];
    const size = Math.max(-low, high);
    const margin = high - low > 1e-4 * size ? 0.08 * (high - low) : 0.1 * size || 1;
    return [low - margin, high + margin];
  }
}

/**
 * No more than about `count` round numbers in a range.
 * @param {number} low
 * @param {number} high
 * @param {number} count
 * @param {number} finest The smallest distance between two.
 * @returns {number[]}
 */
function ticks(low, high, count, finest) {
  const rough = Math.max((high - low) / Math.max(count, 2), finest);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** @type {(value: number, count: number) => string} */
function digits(value, count) {
  const size = Math.abs(value);
  const text = size !== 0 && (size < 1e-3 || size >= 1e5) ? value.toExponential(count - 3) : value.toPrecision(count);
  return text.replace("-", "−");
}

/** @type {(value: number) => string} */
function label(value) {
  const rounded = Number(value.toPrecision(9));
  const forms = [String(rounded), rounded.toExponential().replace("+", "")];
  return forms[Number(forms[0].length > Math.max(6, forms[1].length))].replace("-", "−");
}
