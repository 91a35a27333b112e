// The two rows above the lanes: times or execution numbers, and the current rank's steps.

import { formatMoment, formatNumber } from "../core/format.js";
import { roundInterval } from "../core/numbers.js";
import { paintBox, paintLabel } from "../core/paint.js";
import { palette } from "../core/palette.js";

/**
 * @import { Viewport } from "./axis.js"
 * @import { Lane } from "./lane.js"
 * @import { LaneSteps } from "./lane_steps.js"
 */

/** @typedef {{ left: number, text: string }} Tick `left` is negative for a step that began out of sight. */

const TICK_PITCH = 110;
const MOST_STEPS_TRIED = 100;
const PROBE_PITCH = 30;

/**
 * Gives the names of the steps that it wrote.
 * @type {(context: CanvasRenderingContext2D, width: number, viewport: Viewport, lane: Lane, step: number | null)
 *   => string[]}
 */
export function paintRuler(context, width, viewport, lane, chosenStep) {
  const { axis, from, to } = viewport;
  const colours = palette();
  /** @param {string} text */
  const measure = (text) => context.measureText(text).width + 10;

  /** @type {(tick: Tick, y: number, colour: string) => void} */
  function paintTick({ left, text }, y, colour) {
    if (left >= 0) paintBox(context, colours.border, Math.round(left) - 1, y - 7, 1, 15);
    const start = Math.max(left, 0);
    if (start + measure(text) <= width + 6) paintLabel(context, colour, [text], start + 4, y, Infinity);
  }

  const pitch = Math.max(1, roundInterval(((to - from) * TICK_PITCH) / width));
  const first = Math.ceil((axis === "time" ? from : lane.columns.indexAt(from)) / pitch);
  for (let count = 0; count <= width / TICK_PITCH + 1; count++) {
    const value = (first + count) * pitch;
    const left = (((axis === "time" ? value : lane.columns.of(value)) - from) * width) / (to - from);
    if (left >= 0)
      paintTick({ left, text: axis === "time" ? formatMoment(value, pitch) : formatNumber(value) }, 9, colours.muted);
  }

  const steps = lane.stepsOn(axis);
  const ticks = steps ? stepTicks(steps, viewport, width, measure, chosenStep) : [];
  for (const tick of ticks) paintTick(tick, 26, colours.text);
  return ticks.map(({ text }) => text);
}

/**
 * A name that is longer than its step runs on over the next ones. So the chosen step goes first, then those that have
 * room for their names, and no other name may run on over one of those.
 * @type {(steps: LaneSteps, viewport: Viewport, width: number, measure: (text: string) => number, chosen: number | null)
 *   => Tick[]}
 */
export function stepTicks(steps, { axis, from, to }, width, measure, chosen) {
  const scale = width / (to - from);
  /** @type {(Tick & { start: number, end: number })[]} */
  const ticks = [];

  /** @type {(step: number, mayRunOn: boolean) => void} */
  function add(step, mayRunOn) {
    const interval = steps.interval(step, axis);
    const [left, right] = [(interval.from - from) * scale, (interval.to - from) * scale];
    const text = steps.nameOf(step);
    const start = Math.max(left, 0);
    const fits = Math.min(right, width) - start >= measure(text);
    const end = fits ? right - 1 : start + measure(text);
    const isFree = ticks.every((tick) => tick.end <= start || tick.start >= end);
    if (isFree && right >= 0 && (fits || (mayRunOn && end <= width && (left >= 0 || step === chosen))))
      ticks.push({ left, text, start, end });
  }

  if (chosen !== null && steps.holds(chosen) && steps.stride(axis) === 1) add(chosen, true);
  for (let x = 0; x < width; x += PROBE_PITCH) add(steps.nearest(from + x / scale, axis), false);
  const [first, last] = [steps.nearest(from, axis), steps.nearest(to, axis)];
  const every = last - first < MOST_STEPS_TRIED ? 1 : Math.max(1, roundInterval(((last - first) * TICK_PITCH) / width));
  const stride = steps.stride(axis) * every;
  for (let step = first - ((first - steps.first) % stride); step <= last; step += stride) add(step, true);
  return ticks.sort((one, other) => one.left - other.left);
}
