// A lane's executions as rows of bars that do not overlap.

import { lastOf } from "../core/collections.js";

/** @import { CallTimes } from "./call_times.js" */

/**
 * @typedef {object} Track
 * @property {number} length
 * @property {(bar: number) => number} index Of the bar's execution.
 * @property {(bar: number) => number} start
 * @property {(bar: number) => number} end
 * @property {(bars: number) => number} covered The length of the first so many bars together.
 */

const MOST_TRACKS = 3;

/**
 * @param {number} first
 * @param {number} end
 * @returns {Track}
 */
export function orderTrack(first, end) {
  /** @param {number} bar */
  const index = (bar) => first + bar;
  return { length: end - first, index, start: index, end: (bar) => index(bar) + 1, covered: (bars) => bars };
}

/**
 * A call that starts while another runs, nested or on another thread, goes on a later track.
 * @param {Pick<CallTimes, "indexes" | "starts" | "ends">} times
 * @param {number} slack An overlap up to this comes from rounding.
 * @returns {Track[]}
 */
export function timeTracks({ indexes, starts, ends }, slack) {
  /** @type {number[][]} */
  const tracks = [];
  for (let row = 0; row < starts.length; row++) {
    const levels = Math.min(MOST_TRACKS - 1, tracks.length);
    let level = 0;
    while (level < levels && ends[lastOf(tracks[level])] > starts[row] + slack) level++;
    (tracks[level] ??= []).push(row);
  }
  return tracks.map((rows) => {
    const sums = new Float64Array(rows.length + 1);
    rows.forEach((row, bar) => (sums[bar + 1] = sums[bar] + ends[row] - starts[row]));
    return {
      length: rows.length,
      index: (bar) => indexes[rows[bar]],
      start: (bar) => starts[rows[bar]],
      end: (bar) => ends[rows[bar]],
      covered: (bars) => sums[bars],
    };
  });
}
