// When one rank's executions ran. A long run has the times of only some stretches, a row for each execution in them.

import { firstIndex, runningSum } from "../core/numbers.js";

/** @import { LaneData } from "../core/payload.js" */

export class CallTimes {
  #lengths;
  #threads;

  /**
   * @param {LaneData} lane
   * @param {number} start Of the first execution.
   * @param {Float64Array[]} columns
   * @param {(index: number) => boolean} neverReturned
   */
  constructor({ kept, offset, tick, lastSeen }, start, [pauses, lengths, threads], neverReturned) {
    const [indexes, starts, ends] = [0, 1, 2].map(() => new Float64Array(pauses.length));
    let [row, clock] = [0, 0];
    for (const { first, end } of kept) {
      for (let index = first + offset; index < end + offset; index++, row++) {
        indexes[row] = index;
        starts[row] = start + (clock += pauses[row]) * tick;
        clock += lengths[row];
        const open = lengths[row] < 0 && neverReturned(index);
        ends[row] = Math.max(starts[row], open ? (lastSeen ?? 0) : starts[row] + lengths[row] * tick);
      }
    }
    this.indexes = indexes;
    this.starts = starts;
    this.ends = ends;
    this.#lengths = lengths;
    this.#threads = runningSum(threads);
  }

  /**
   * The row of this execution, or of the next that has one.
   * @param {number} index
   */
  rowFrom(index) {
    return firstIndex(this.indexes.length, (row) => this.indexes[row] >= index);
  }

  /**
   * Null where the times were left out. One that never returned has no duration, and ends with the rank.
   * @param {number} index
   */
  of(index) {
    const row = this.rowFrom(index);
    if (this.indexes[row] !== index) return null;
    const [start, end] = [this.starts[row], this.ends[row]];
    return { start, end, duration: this.#lengths[row] < 0 ? null : end - start, thread: this.#threads[row] };
  }
}
