// The measures of a lane, in pixels. Spans lie above the bars and kernels and collectives below, where
// the run has any.

import { run } from "../core/run.js";

/**
 * @typedef {"spans" | "work" | "calls"} BandName
 * @typedef {{ top: number, height: number }} Band From the top of the lane.
 */

export const BAR_HEIGHT = 23;
export const COLUMN_WIDTH = 5;
const SPAN_HEIGHT = 12;
const DEVICE_HEIGHT = 14;
const CALL_HEIGHT = 14;

/** @returns {Record<BandName | "device", Band> & { height: number }} */
export function laneGeometry() {
  const spans = { top: 5, height: run.hasSpans ? SPAN_HEIGHT : 0 };
  const work = { top: spans.top + spans.height, height: BAR_HEIGHT };
  const device = { top: work.top + work.height + 2, height: run.profiled ? DEVICE_HEIGHT : 0 };
  const calls = {
    top: device.top + (device.height ? device.height + 1 : -1),
    height: run.callTables ? CALL_HEIGHT : 0,
  };
  return { spans, work, device, calls, height: calls.top + calls.height + 3 };
}

/**
 * How far below the top of the bars each track starts.
 * @param {number} level
 */
export const trackInset = (level) => Math.round(BAR_HEIGHT * [0, 0.45, 0.72][level]);
