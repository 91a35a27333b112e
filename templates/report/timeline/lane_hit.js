// What is under the pointer in a lane.

import { h } from "../core/dom.js";
import { formatMoment } from "../core/format.js";
import { firstIndex } from "../core/numbers.js";
import { NO_SELECTION, compileRoute, eventRoute } from "../core/route.js";
import { compileTip, executionTip, skipTip, stepTip } from "./descriptions.js";
import { eventTip, stallTip } from "./event_words.js";
import { laneGeometry, trackInset } from "./geometry.js";
import { executionRoute, lastPlaceRoute } from "./lane_routes.js";
import { isBare } from "./paint_events.js";

/**
 * @import { Hit } from "../core/gestures.js"
 * @import { RouteChanges } from "../core/route.js"
 * @import { Axis } from "./axis.js"
 * @import { BandName } from "./geometry.js"
 * @import { Lane } from "./lane.js"
 * @import { Track } from "./tracks.js"
 */

/**
 * At `position` on the axis and `y` pixels down the lane. `pixel` is one pixel's length on the axis. A bar is hit from
 * as far as `reach`.
 * @typedef {{ axis: Axis, position: number, y: number, pixel: number }} Point
 * @typedef {(lane: Lane, point: Point, reach: number) => Hit<RouteChanges> | null} HitTest
 */

const REACH_PIXELS = 4;
const SLIVER_PIXELS = 1.5;

/**
 * What is painted there, from the top down; or else what is near.
 * @type {(lane: Lane, point: Point) => Hit<RouteChanges> | null}
 */
export function laneHit(lane, point) {
  const tests =
    point.axis === "time"
      ? [
          markHit,
          eventHit("spans"),
          eventHit("calls"),
          executionHit,
          compileHit,
          eventHit("work"),
          stallHit,
          silenceHit,
        ]
      : [markHit, compileHit, executionHit, skipHit];
  for (const pixels of [0, REACH_PIXELS]) {
    for (const test of tests) {
      const hit = test(lane, point, pixels * point.pixel);
      if (hit) return hit;
    }
  }
  return point.axis === "time" ? summaryHit(lane, point, 0) : null;
}

/** @type {(y: number) => BandName | "device"} */
function bandAt(y) {
  const { spans, work, device, calls } = laneGeometry();
  if (device.height && y >= device.top && y < calls.top) return "device";
  return spans.height && y < work.top ? "spans" : calls.height && y >= calls.top ? "calls" : "work";
}

/**
 * The nearest bar within reach. A sliver counts as wide as it is drawn.
 * @type {(track: Track, point: Point, reach: number) => { distance: number, index: number } | null}
 */
function nearestBar(track, { position, pixel }, reach) {
  const next = firstIndex(track.length, (bar) => track.start(bar) > position);
  let best = null;
  for (const bar of [next, next - 1].filter((each) => each >= 0 && each < track.length)) {
    const end = Math.max(track.end(bar), track.start(bar) + SLIVER_PIXELS * pixel);
    const distance = Math.max(0, track.start(bar) - position, position - end);
    if (distance <= (best ? best.distance : reach)) best = { distance, index: track.index(bar) };
  }
  return best;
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
function executionHit(lane, point, reach) {
  const band = point.axis === "time" ? bandAt(point.y) : "work";
  const tracks =
    band === "work" ? lane.tracks[point.axis] : band === "device" && lane.device ? [lane.device.track] : [];
  let best = { distance: reach, index: -1 };
  tracks.forEach((track, level) => {
    if (!level || point.y >= laneGeometry().work.top + trackInset(level))
      best = nearestBar(track, point, best.distance) ?? best;
  });
  return best.index < 0 ? null : { tip: executionTip(lane, best.index), target: executionRoute(lane, best.index) };
}

/** @type {(band: BandName) => HitTest} */
const eventHit = (band) => (lane, point, reach) => {
  const { events } = lane;
  const bar = events && bandAt(point.y) === band && nearestBar(events.tracks[band], point, reach);
  if (!events || !bar) return null;
  const event = events.at(bar.index);
  return { tip: eventTip(lane, event), target: eventRoute(lane.rank.number, event.row) };
};

/** @type {HitTest} */
function stallHit(lane, { position }) {
  const stall = lane.stalls.findIndex((each) => isBare(each) && each.start <= position && position <= each.end);
  return stall < 0 ? null : { tip: stallTip(lane, stall), target: { ...NO_SELECTION, rank: lane.rank.number, stall } };
}

/**
 * It leads to where the rank was last seen.
 * @type {HitTest}
 */
function silenceHit(lane, { position }) {
  const { lostAt, finalStall: stall } = lane;
  if (lostAt === null || !stall || position < lostAt || position > (lane.rank.lane.silentUntil ?? -Infinity))
    return null;
  const event = stall.event === null ? null : lane.events?.ofRow(stall.event);
  const inGraph = stall.execution !== null && lane.holds(stall.execution) && executionTip(lane, stall.execution);
  const last = event ? eventTip(lane, event) : inGraph || stallTip(lane, 0);
  return {
    tip: [h("div.error", `No sign of life after ${formatMoment(lostAt)}. It was last in:`), last],
    target: lastPlaceRoute(lane),
  };
}

/** @type {HitTest} */
function skipHit(lane, { position }) {
  const index = lane.columns.indexAt(position);
  const { from, to } = lane.columns.gapBefore(index);
  return lane.holds(index) && from <= position && position < to ? { tip: skipTip(lane, index) } : null;
}

/** @type {HitTest} */
function compileHit(lane, { axis, position, y, pixel }, reach) {
  const { top, height } = laneGeometry().work;
  /** @param {number | null} index */
  const isNear = (index) => index !== null && Math.abs(lane.columns.of(index) - position) <= REACH_PIXELS * pixel;
  const span =
    axis === "time"
      ? lane.spans.findLast(({ start, end }) => start - reach <= position && position <= end + reach)
      : y > top + height - 3 && lane.spans.find(({ index }) => isNear(index));
  return span ? { tip: compileTip(lane, span), target: compileRoute(lane.rank.number, span.compile.index) } : null;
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
