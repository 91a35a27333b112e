// What a link, a finding or the selection points at, and where that lies in a lane.

import { route, routeNumber } from "../core/route.js";
import { bandOf } from "./lane_events.js";

/**
 * @import { Target } from "../core/payload.js"
 * @import { Axis, Interval } from "./axis.js"
 * @import { BandName } from "./geometry.js"
 * @import { Lane } from "./lane.js"
 */

/** @typedef {Interval & { band: BandName, isFinal?: boolean }} Spot `isFinal` if the rank's record ends in it. */

/** @returns {Target} */
export const routeTarget = () => ({
  at: routeNumber("at"),
  event: routeNumber("event"),
  stall: routeNumber("stall"),
  skip: routeNumber("skip"),
  compile: route.graph === undefined ? routeNumber("compile") : null,
  step: routeNumber("step"),
});

/**
 * Null if the lane has no such thing, or the target is only a step.
 * @type {(lane: Lane, target: Target, axis: Axis) => Spot | null}
 */
export function locate(lane, target, axis) {
  const { at, skip } = target;
  if (at !== null) return lane.holds(at) ? ofExecution(lane, at, axis) : null;
  if (skip !== null) return lane.holds(skip) || skip === lane.end ? ofSkip(lane, skip, axis) : null;
  const spot = inTime(lane, target);
  if (!spot || axis === "time") return spot;
  const index = lane.indexAtTime(spot.from);
  const column = lane.columns.gapBefore(index).from;
  return { from: column, to: column, band: "work" };
}

/** @type {(lane: Lane, index: number, axis: Axis) => Spot} */
function ofExecution(lane, index, axis) {
  const column = lane.columns.of(index);
  if (axis === "order") return { from: column, to: column + 1, band: "work" };
  const from = lane.timeNear(index);
  const isFinal = lane.finalStall?.execution === index;
  return { from, to: lane.timeOf(index)?.end ?? from, band: "work", isFinal };
}

/** @type {(lane: Lane, index: number, axis: Axis) => Spot} */
function ofSkip(lane, index, axis) {
  if (axis === "order") return { ...lane.columns.gapBefore(index), band: "work" };
  const time = (index === lane.end && lane.timeOf(index - 1)?.end) || lane.timeNear(index);
  return { from: time, to: time, band: "work" };
}

/** @type {(lane: Lane, target: Target) => Spot | null} */
function inTime(lane, { event: row, stall: position, compile, step }) {
  if (row !== null) {
    const event = lane.events?.ofRow(row);
    const isFinal = lane.finalStall?.event === row;
    return event ? { from: event.start, to: event.end, band: bandOf(event.site), isFinal } : null;
  }
  if (position !== null) {
    const stall = lane.stalls[position];
    return stall ? { from: stall.start, to: stall.end, band: "work", isFinal: stall.isFinal } : null;
  }
  const spans = lane.timed ? lane.spans.filter((span) => span.compile.index === compile) : [];
  const within = step === null ? null : lane.stepsOn("time")?.interval(step, "time");
  const span = (within && spans.findLast(({ start, end }) => start < within.to && end > within.from)) ?? spans[0];
  return span ? { from: span.start, to: span.end, band: "work" } : null;
}

/**
 * What to say if the lane lacks what a link names.
 * @type {(lane: Lane, target: Target) => string | null}
 */
export function whatIsMissing(lane, target) {
  const names = { at: "execution", skip: "execution", event: "event", stall: "stall", step: "step" };
  const fields = /** @type {(keyof names)[]} */ (Object.keys(names)).filter((field) => route[field] !== undefined);
  const axis = lane.timed ? "time" : "order";
  const missing = fields.find((field) => {
    const number = target[field];
    if (number === null) return true;
    return field === "step" ? !lane.steps?.holds(number) : !locate(lane, { ...NO_TARGET, [field]: number }, axis);
  });
  return missing ? `This report has no ${names[missing]} ${route[missing]} on rank ${lane.rank.number}.` : null;
}

/** @type {Target} */
export const NO_TARGET = { at: null, event: null, stall: null, skip: null, compile: null, step: null };
