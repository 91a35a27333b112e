// What is under the pointer in a lane.

import { h } from "../core/dom.js";
import { formatMoment } from "../core/format.js";
import { firstIndex } from "../core/numbers.js";
import { compileRoute, graphRoute } from "../core/route.js";
import { compileTip, executionTip, stepTip } from "./descriptions.js";
import { BAR_HEIGHT, BAR_TOP, trackInset } from "./geometry.js";

/**
 * @import { Hit } from "../core/gestures.js"
 * @import { RouteChanges } from "../core/route.js"
 * @import { Axis } from "./axis.js"
 * @import { Lane } from "./lane.js"
 */

/**
 * At `position` on the axis and `y` pixels down the lane. `pixel` is one pixel's length on the axis.
 * @typedef {{ axis: Axis, position: number, y: number, pixel: number }} Point
 * @typedef {(lane: Lane, point: Point) => Hit<RouteChanges> | null} HitTest
 */

const REACH_PIXELS = 4;

/** @type {(lane: Lane, index: number) => RouteChanges} */
export const executionRoute = (lane, index) => ({
  ...graphRoute(lane.rank.number, lane.graphAt(index).name),
  at: index,
});

/** @type {HitTest} */
export function laneHit(lane, point) {
  const tests =
    point.axis === "time" ? [markHit, executionHit, compileHit, summaryHit] : [markHit, compileHit, executionHit];
  for (const test of tests) {
    const hit = test(lane, point);
    if (hit) return hit;
  }
  return null;
}

/** @type {HitTest} */
function markHit(lane, { axis, position, y, pixel }) {
  const reach = REACH_PIXELS * pixel;
  const next = lane.nextMark(position - reach, axis);
  const mark = lane.rank.lane.marks[next];
  if (!mark || y >= 13 || lane.markPosition(next, axis) > position + reach) return null;
  return { tip: [h("b", mark.label), h("div.muted", `mark at ${formatMoment(mark.time)}`)] };
}

/** @type {HitTest} */
function executionHit(lane, { axis, position, y, pixel }) {
  let best = { distance: REACH_PIXELS * pixel, index: -1 };
  lane.tracks[axis].forEach((track, level) => {
    if (level && y < BAR_TOP + trackInset(level)) return;
    const next = firstIndex(track.length, (bar) => track.start(bar) > position);
    for (const bar of [next, next - 1].filter((each) => each >= 0 && each < track.length)) {
      const distance = Math.max(0, track.start(bar) - position, position - track.end(bar));
      if (distance <= best.distance) best = { distance, index: track.index(bar) };
    }
  });
  return best.index < 0 ? null : { tip: executionTip(lane, best.index), target: executionRoute(lane, best.index) };
}

/** @type {HitTest} */
function compileHit(lane, { axis, position, y, pixel }) {
  const span =
    axis === "time"
      ? lane.spans.findLast(({ start, end }) => start - pixel <= position && position <= end + pixel)
      : y > BAR_TOP + BAR_HEIGHT - 3 &&
        lane.spans.find(({ index }) => index !== null && Math.abs(index - position) <= REACH_PIXELS * pixel);
  return span ? { tip: compileTip(span), target: compileRoute(lane.rank.number, span.compile.index) } : null;
}

/** @type {HitTest} */
function summaryHit(lane, { position }) {
  const steps = lane.stepsOn("time");
  if (!steps || !lane.summarised().some(({ from, to }) => from <= position && position <= to)) return null;
  const step = steps.nearest(position, "time");
  if (position > steps.interval(step, "time").to) return null;
  const row = (step - steps.first) / steps.stride("time");
  return { tip: [stepTip(steps, row), h("div.muted", "Summarised. The order axis has each execution.")] };
}
