// The two rows above the lanes: times or execution numbers, and the current rank's steps.

import { formatMoment, formatNumber } from "../core/format.js";
import { roundInterval } from "../core/numbers.js";
import { paintBox, paintLabel } from "../core/paint.js";
import { palette } from "../core/palette.js";

/**
 * @import { Viewport } from "./axis.js"
 * @import { Lane } from "./lane.js"
 */

const TICK_PITCH = 110;

/** @type {(context: CanvasRenderingContext2D, width: number, viewport: Viewport, lane: Lane) => void} */
export function paintRuler(context, width, { axis, from, to }, lane) {
  const colours = palette();
  /** @param {number} position */
  const x = (position) => ((position - from) * width) / (to - from);
  /** @param {number} length */
  const pitchFor = (length) => Math.max(1, roundInterval((length * TICK_PITCH) / width));

  /**
   * Returns where the next label can start.
   * @type {(left: number, y: number, text: string, colour: string) => number}
   */
  function paintTick(left, y, text, colour) {
    const right = Math.max(left, 0) + context.measureText(text).width + 10;
    if (left >= 0) paintBox(context, colours.border, Math.round(left) - 1, y - 7, 1, 15);
    if (right <= width + 6) paintLabel(context, colour, [text], Math.max(left, 0) + 4, y, Infinity);
    return right;
  }

  const pitch = pitchFor(to - from);
  for (let tick = Math.max(axis === "time" ? -Infinity : 0, Math.ceil(from / pitch)); tick * pitch <= to; tick++) {
    const position = tick * pitch;
    paintTick(x(position), 9, axis === "time" ? formatMoment(position, pitch) : formatNumber(position), colours.muted);
  }

  const steps = lane.stepsOn(axis);
  if (!steps) return;
  const [first, last] = [steps.nearest(from, axis), steps.nearest(to, axis)];
  const stride = steps.stride(axis) * (last - first < 100 ? 1 : pitchFor(last - first));
  for (let step = first - ((first - steps.first) % stride), free = 0; step <= last; step += stride) {
    const interval = steps.interval(step, axis);
    const [left, right] = [x(interval.from), x(interval.to)];
    if (left >= free || (left < 0 && right > 70)) free = paintTick(left, 26, `step ${step}`, colours.text);
  }
}
