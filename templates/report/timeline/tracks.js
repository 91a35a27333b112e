// A lane's executions and other events as rows of bars that do not overlap.

import { lastOf } from "../core/collections.js";
import { firstIndex } from "../core/numbers.js";

/**
 * @import { CallTimes } from "./call_times.js"
 * @import { OrderColumns } from "./order_columns.js"
 */

/**
 * @typedef {object} Track
 * @property {number} length
 * @property {(bar: number) => number} index Of the bar's execution or event.
 * @property {(bar: number) => number} start
 * @property {(bar: number) => number} end
 * @property {(bars: number) => number} covered The length of the first so many bars together.
 */

const MOST_TRACKS = 3;

/**
 * @param {number} first
 * @param {number} end
 * @param {OrderColumns} columns
 * @returns {Track}
 */
export function orderTrack(first, end, columns) {
  /** @param {number} bar */
  const index = (bar) => first + bar;
  /** @param {number} bar */
  const start = (bar) => columns.of(index(bar));
  return { length: end - first, index, start, end: (bar) => start(bar) + 1, covered: (bars) => bars };
}

/**
 * The bars that can reach into this stretch of the axis.
 * @type {(track: Track, from: number, to: number) => { first: number, end: number }}
 */
export const barsBetween = (track, from, to) => ({
  first: Math.max(0, firstIndex(track.length, (bar) => track.start(bar) > from) - 1),
  end: firstIndex(track.length, (bar) => track.start(bar) > to),
});

/**
 * Events on one track, where each hides those that began before it. So an event can have several bars.
 * @param {{ starts: ArrayLike<number>, ends: ArrayLike<number> }} events In start order.
 * @param {(position: number) => boolean} isWanted
 * @returns {Track}
 */
export function flatTrack({ starts, ends }, isWanted) {
  /** @type {number[][]} */
  const [open, indexes, lefts, rights, sums] = [[], [], [], [], [0]];
  let clock = -Infinity;

  /** @param {number} time */
  function advanceTo(time) {
    for (let isNew = true; open.length; isNew = false) {
      const position = lastOf(open);
      const right = Math.min(ends[position], time);
      if (right > clock || isNew) {
        indexes.push(position);
        lefts.push(clock);
        rights.push(right);
        sums.push(lastOf(sums) + right - clock);
        clock = right;
      }
      if (ends[position] > time) break;
      open.pop();
    }
    clock = time;
  }

  for (let position = 0; position < starts.length; position++) {
    if (!isWanted(position)) continue;
    advanceTo(starts[position]);
    open.push(position);
  }
  advanceTo(Infinity);
  return {
    length: indexes.length,
    index: (bar) => indexes[bar],
    start: (bar) => lefts[bar],
    end: (bar) => rights[bar],
    covered: (bars) => sums[bars],
  };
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
