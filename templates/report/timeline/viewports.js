// Which stretch of which axis to show.

import { lastOf } from "../core/collections.js";
import { clamp } from "../core/numbers.js";
import { openingSpot } from "../core/run.js";
import { padded } from "./axis.js";

/**
 * @import { Axis, Viewport } from "./axis.js"
 * @import { Lane } from "./lane.js"
 * @import { LaneSteps } from "./lane_steps.js"
 */

const OPENING_STEPS = 6;
const MOST_OPENING_EXECUTIONS = 300;

/** @type {(lane: Lane) => Viewport} */
export function openingViewport(lane) {
  const spot = openingSpot();
  if (!spot || !lane.holds(spot.index)) return steadyViewport(lane);
  return aroundExecution(lane, lane.times ? spot.axis : "order", spot.index);
}

/**
 * A compile takes seconds and a step milliseconds, so this shows steps without one.
 * @type {(lane: Lane) => Viewport}
 */
function steadyViewport(lane) {
  if (!lane.times) return aroundExecution(lane, "order", lane.first, 20);
  const { first, end } = steadyExecutions(lane);
  const time = lane.timeOf(first);
  if (end - first < Math.min(4, lane.end - lane.first) || time?.duration == null) {
    return { axis: "order", ...padded(lane.first, Math.min(lane.end, lane.first + 40)) };
  }
  return { axis: "time", ...padded(time.start, closedEnd(lane, end - 1), 0.03) };
}

/**
 * The end of the longest stretch of executions that no compile interrupts, cut to a few whole steps.
 * @param {Lane} lane
 */
function steadyExecutions(lane) {
  const timedFrom = lane.first + lastOf(lane.rank.lane.kept).first;
  const cuts = lane.spans.flatMap(({ index }) => (index !== null && index > timedFrom ? [index] : []));
  const edges = [timedFrom, ...cuts, lane.end];
  const { first, end } = edges
    .slice(1)
    .map((end, at) => ({ first: edges[at], end }))
    .reduce((best, each) => (each.end - each.first >= best.end - best.first ? each : best));
  const { steps } = lane;
  const last = steps?.stepOf(end - 1) ?? null;
  if (!steps || last === null) return { first: Math.max(first, end - 40), end };
  const starts = Array.from({ length: OPENING_STEPS }, (_, back) => steps.interval(last - back, "order").from);
  const start = starts.findLast(
    (index, back) => index >= first && (back === 0 || end - index <= MOST_OPENING_EXECUTIONS),
  );
  return { first: start ?? first, end };
}

/**
 * An execution that never returned lasts for the rest of the run, which would dwarf all before it.
 * @type {(lane: Lane, index: number) => number}
 */
function closedEnd(lane, index) {
  const time = lane.timeOf(index);
  return time?.duration == null ? lane.timeNear(index) : time.end;
}

/**
 * @param {Lane} lane
 * @param {Axis} axis
 * @param {number} index
 * @param {number} reach How many executions on either side: by default, about two steps.
 * @returns {Viewport}
 */
export function aroundExecution(lane, axis, index, reach = clamp(2 * (lane.rank.steps?.usual?.calls ?? 4), 4, 40)) {
  let [first, last] = [Math.max(lane.first, index - reach), Math.min(lane.end - 1, index + reach)];
  if (axis === "order") return { axis, ...padded(first, Math.max(last + 1, first + 8)) };
  for (const { index: next } of lane.spans) {
    if (next === null) continue;
    if (next > first && next <= index) first = next;
    if (next > index && next <= last) last = next - 1;
  }
  const from = lane.timeNear(first);
  const length = Math.max(closedEnd(lane, last) - from || 4 * (lane.graphAt(index).median ?? 0), 1e4);
  // Room for a bit of the compile that came just before, and for the step that other ranks went on to.
  const before = lane.spans.some((span) => span.index === index) ? 0.3 : 0.03;
  const after = last === lane.end - 1 && lane.rank.lane.ended === false ? 0.8 : 0.03;
  return { axis, from: from - before * length, to: from + (1 + after) * length };
}

/** @type {(steps: LaneSteps, axis: Axis, first: number, last: number) => Viewport} */
export function overSteps(steps, axis, first, last) {
  const [from, to] = [steps.interval(first, axis).from, steps.interval(last, axis).to];
  const more = axis === "order" && to - from < 4 ? 2 : 0;
  return { axis, ...padded(from - more, to + more, 0.03) };
}

/**
 * The same executions on the other axis.
 * @type {(lane: Lane, viewport: Viewport) => Viewport}
 */
export function onOtherAxis(lane, { axis, from, to }) {
  const other = axis === "time" ? "order" : "time";
  if (!lane.times) return { axis: other, ...(lane.extent(other) ?? { from: 0, to: 1 }) };
  if (other === "time") {
    const last = clamp(Math.floor(to) - 1, lane.first, lane.end - 1);
    return { axis: other, ...padded(lane.timeNear(Math.ceil(from)), closedEnd(lane, last), 0.03) };
  }
  const [first, end] = [lane.indexAtTime(from), lane.indexAtTime(to)];
  const more = end - first < 4 ? 2 : 0;
  return { axis: other, ...padded(first - more, end + more) };
}
