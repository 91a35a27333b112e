// Which stretch of which axis to show.

import { lastOf } from "../core/collections.js";
import { clamp } from "../core/numbers.js";
import { openingSpot, run } from "../core/run.js";
import { padded } from "./axis.js";
import { locate } from "./targets.js";

/**
 * @import { Target } from "../core/payload.js"
 * @import { Axis, Interval, Viewport } from "./axis.js"
 * @import { Lane } from "./lane.js"
 * @import { LaneSteps } from "./lane_steps.js"
 * @import { Spot } from "./targets.js"
 */

const OPENING_STEPS = 6;
const MOST_OPENING_EXECUTIONS = 300;
const MOST_OPENING_EVENTS = 40;
const MOST_STEPS_SEARCHED = 500;
const NEARBY_EVENTS = 12;

/** @type {(lane: Lane, others: Lane[]) => Viewport} */
export function openingViewport(lane, others) {
  const spot = openingSpot();
  const found = spot?.rank === lane.rank.number && viewportOf(lane, lane.usable(spot.axis), spot.target, others);
  return found || wholeStepsViewport(lane) || steadyViewport(lane);
}

/**
 * The target and what is round it, with its step if that is near. Null if the lane has neither.
 * @type {(lane: Lane, axis: Axis, target: Target, others: Lane[]) => Viewport | null}
 */
export function viewportOf(lane, axis, target, others) {
  const [spot, steps, { at, step }] = [locate(lane, target, axis), lane.stepsOn(axis), target];
  const hasStep = steps && step !== null && steps.holds(step);
  if (!spot) return hasStep ? aroundStep(steps, axis, step) : null;
  const index = at ?? (axis === "order" ? lane.columns.indexAt(spot.from) : null);
  const { from, to } =
    index === null || spot.isFinal ? aroundTime(lane, spot, others) : aroundExecution(lane, axis, index, spot);
  if (!hasStep || Math.abs(steps.nearest(spot.from, axis) - step) > 1) return { axis, from, to };
  const within = steps.interval(step, axis);
  const margin = (Math.max(to, within.from) - Math.min(from, within.to)) / 8;
  return { axis, from: Math.min(from, within.to - margin), to: Math.max(to, within.from + margin) };
}

/**
 * A neighbour with a compile would dwarf it.
 * @type {(steps: LaneSteps, axis: Axis, step: number) => Viewport}
 */
function aroundStep(steps, axis, step) {
  const { from, to } = steps.interval(step, axis);
  const wide = overSteps(steps, axis, step - 1, step + 1);
  return {
    axis,
    from: Math.max(wide.from, from - 2 * (to - from || 1)),
    to: Math.min(wide.to, to + 2 * (to - from || 1)),
  };
}

/**
 * A hang would dwarf the steps that led to it, so only its beginning is shown, and that of the other ranks' waits.
 * @type {(lane: Lane, spot: Spot, others: Lane[]) => Interval}
 */
function aroundTime(lane, { from, to, isFinal }, others) {
  const reach = run.usualStep?.duration || nearbyLength(lane, from) || to - from || 1e6;
  if (!isFinal)
    return { from: from - Math.max(0.6 * reach, (to - from) / 12), to: to + Math.max(1.1 * reach, (to - from) / 12) };
  const begun = others.map((other) => other.finalStall?.start ?? from).filter((start) => start < from + 6 * reach);
  const [start, latest] = [from - 1.3 * reach, Math.max(from, ...begun)];
  return { from: start, to: latest + Math.max(0.9 * reach, 0.45 * (latest - start)) };
}

/**
 * For a run without a usual step: how long the last few things before `time` took.
 * @type {(lane: Lane, time: number) => number}
 */
function nearbyLength(lane, time) {
  const { events } = lane;
  const starts = [
    events?.starts[Math.max(0, events.positionAt(time) - NEARBY_EVENTS)],
    lane.times ? lane.timeNear(lane.indexAtTime(time) - NEARBY_EVENTS) : undefined,
  ];
  return Math.max(0, ...starts.map((start) => time - (start ?? time)));
}

/**
 * The last few ordinary steps, where the whole step is recorded.
 * @type {(lane: Lane) => Viewport | null}
 */
function wholeStepsViewport({ events, steps, rank }) {
  const [times, usual] = [steps?.times, run.usualStep?.duration];
  if (!events || !steps || !times || !usual || times.stride > 1) return null;
  /** @param {number} row */
  const isOrdinary = (row) =>
    row >= 0 && !steps.isUnfinished(row) && !times.spent(row, "compiling") && times.duration(row) < 2 * usual;
  const rows = Array.from(
    { length: Math.min(times.length, MOST_STEPS_SEARCHED) },
    (_, back) => times.length - 1 - back,
  );
  /** @param {number} row */
  const followsOn = (row) => isOrdinary(row - 1) && times.starts[row] - times.ends[row - 1] < usual / 2;
  const last = rows.find((row) => isOrdinary(row) && followsOn(row)) ?? rows.find(isOrdinary);
  if (last === undefined) return null;
  const inStep = events.positionAt(times.ends[last]) - events.positionAt(times.starts[last]);
  const most = clamp(Math.round(MOST_OPENING_EVENTS / (inStep + (rank.steps?.usual?.calls ?? 0))), 2, 4);
  let first = last;
  while (last - first + 1 < most && followsOn(first)) first--;
  return { axis: "time", ...padded(times.starts[first], times.ends[last]) };
}

/**
 * A compile takes seconds and a step milliseconds, so this shows steps without one.
 * @type {(lane: Lane) => Viewport}
 */
function steadyViewport(lane) {
  if (lane.first === lane.end) return { axis: "time", ...(lane.extent("time") ?? { from: 0, to: 1 }) };
  if (!lane.times) return overExecutions(lane, lane.first, Math.min(lane.end, lane.first + 21));
  const { first, end } = steadyExecutions(lane);
  const time = lane.timeOf(first);
  if (end - first < Math.min(4, lane.end - lane.first) || time?.duration == null)
    return overExecutions(lane, lane.first, Math.min(lane.end, lane.first + 40));
  return { axis: "time", ...padded(time.start, closedEnd(lane, end - 1), 0.03) };
}

/** @type {(lane: Lane, first: number, end: number) => Viewport} */
const overExecutions = ({ columns }, first, end) => ({
  axis: "order",
  ...padded(columns.of(first), columns.of(end - 1) + 1),
});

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
  const starts = Array.from({ length: OPENING_STEPS }, (_, back) => steps.executions(last - back).from);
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
 * About two steps on either side.
 * @type {(lane: Lane, axis: Axis, index: number, spot: Spot) => Interval}
 */
function aroundExecution(lane, axis, index, spot) {
  const reach = clamp(2 * (lane.rank.steps?.usual?.calls ?? 4), 4, 40);
  let [first, last] = [Math.max(lane.first, index - reach), Math.min(lane.end - 1, index + reach)];
  if (axis === "order") {
    const from = Math.max(spot.from - reach, Math.min(spot.from, lane.columns.of(lane.first)));
    return padded(from, Math.max(from + 8, spot.to + Math.min(reach, Math.max(2, lane.end - 1 - index))));
  }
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
  return { from: from - before * length, to: from + (1 + after) * length };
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
    const last = clamp(lane.columns.indexAt(to) - 1, lane.first, lane.end - 1);
    return {
      axis: other,
      ...padded(lane.timeNear(lane.columns.indexAt(Math.ceil(from))), closedEnd(lane, last), 0.03),
    };
  }
  const [first, end] = [lane.indexAtTime(from), lane.indexAtTime(to)];
  const more = end - first < 4 ? 2 : 0;
  // Room for where the rank stopped, and for what the others went on to.
  const after = end === lane.end && lane.finalStall ? Math.max(4, Math.ceil((end - first) / 2)) : more;
  return overExecutions(lane, first - more, end + after);
}
