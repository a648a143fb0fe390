// Dragging the window in which a writer is open: either of its ends, or all of it.

import { rounded } from "../base/format.js";
import { clamp, followPress } from "../base/pointer.js";
import { newGesture } from "../base/session.js";

/** @import {Lane} from "../base/protocol.js" */
/** @import {Session} from "../base/session.js" */
/** @import {Axis} from "./axis.js" */

/** An end is taken from this many pixels away. */
const REACH = 7;

/** @type {(lane: Lane, axis: Axis) => number[]} In pixels. An end that it lacks is at the edge of the view. */
export const gripsOf = ({ window }, axis) => window?.map((time, end) => (time === null ? end * axis.width : axis.toX(time))) ?? [];

/**
 * @param {HTMLElement} canvas
 * @param {() => Lane} laneOf What it shows now.
 * @param {Session} session
 * @param {Axis} axis
 */
export function dragWindows(canvas, laneOf, session, axis) {
  /** @type {(event: MouseEvent) => number[]} The ends that a press there takes. */
  const endsAt = (event) => {
    const [x, grips] = [axis.toX(axis.timeAt(event)), gripsOf(laneOf(), axis)];
    const near = grips.findIndex((grip) => Math.abs(grip - x) < REACH);
    return near >= 0 ? [near] : grips[0] < x && x < grips[1] && !laneOf().window?.includes(null) ? [0, 1] : [];
  };
  canvas.addEventListener("pointermove", (event) => (canvas.style.cursor = ["", "ew-resize", "move"][endsAt(event).length]));
  canvas.addEventListener("pointerdown", (first) => {
    const [ends, { window, source, has_during: hasDuring }, gesture] = [endsAt(first), laneOf(), newGesture()];
    if (!window || !source || ends.length === 0) return;
    const [path, limits] = [[...source, "during"], [(window[1] ?? Infinity) - axis.pixel, (window[0] ?? -Infinity) + axis.pixel]];
    /** @param {PointerEvent} event */
    const move = (event) => {
      const [time, shift] = [axis.timeAt(event), rounded(axis.timeAt(event) - axis.timeAt(first), 2 * axis.pixel)];
      const single = (/** @type {number} */ end) => rounded(end === 0 ? clamp(time, -Infinity, limits[0]) : clamp(time, limits[1], Infinity), 2 * axis.pixel);
      const texts = ends.map((end) => String(ends.length === 1 ? single(end) : Number((Number(window[end]) + shift).toPrecision(12))));
      const whole = ends[0] === 0 ? `(${texts[0]}, inf)` : `(-inf, ${texts[0]})`;
      session.edit(hasDuring ? ends.map((end, index) => ({ Set: { path: [...path, end], value: texts[index] } })) : [{ Set: { path, value: whole } }], gesture);
    };
    followPress(first, { move, click: () => session.select(source) });
  });
}
