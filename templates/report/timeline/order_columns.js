// Where a rank's executions stand on the order axis. Those that the analysis has paired share a column on all ranks.

import { firstIndex } from "../core/numbers.js";

export class OrderColumns {
  #indexes;
  #shifts;

  /**
   * From each of `indexes` on, executions stand so many columns further right.
   * @param {ArrayLike<number>} indexes
   * @param {ArrayLike<number>} shifts
   */
  constructor(indexes = [], shifts = []) {
    this.#indexes = indexes;
    this.#shifts = shifts;
  }

  /** @param {number} index */
  of(index) {
    return index + (this.#shifts[firstIndex(this.#indexes.length, (at) => this.#indexes[at] > index) - 1] ?? 0);
  }

  /**
   * The execution in this column, or the next one.
   * @param {number} column
   */
  indexAt(column) {
    const whole = Math.max(0, Math.floor(column));
    const next = firstIndex(this.#indexes.length, (at) => this.#indexes[at] + this.#shifts[at] > whole);
    return Math.min(whole - (this.#shifts[next - 1] ?? 0), this.#indexes[next] ?? Infinity);
  }

  /**
   * The columns just before this execution, in which only other ranks ran something. Most often there are none.
   * @param {number} index
   */
  gapBefore(index) {
    return { from: this.of(index - 1) + 1, to: this.of(index) };
  }
}
