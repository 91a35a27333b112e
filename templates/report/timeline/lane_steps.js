// Where one rank's steps lie on either axis, and what they are called. The analysis has cut and numbered them.

import { clamp, firstIndex } from "../core/numbers.js";

/**
 * @import { LaneStepsData } from "../core/payload.js"
 * @import { Axis, Interval } from "./axis.js"
 * @import { StepTimes } from "./step_times.js"
 */

export class LaneSteps {
  #offset;
  #bounds;
  #columns;
  #changes;
  #numbers;
  #unfinished;

  /**
   * @param {LaneStepsData} data
   * @param {number} offset The index of the lane's first execution.
   * @param {Record<"bounds" | "columns" | "changes" | "numbers", Float64Array>} columns
   * @param {StepTimes | null} times
   */
  constructor({ first, unfinished }, offset, { bounds, columns, changes, numbers }, times) {
    this.first = first;
    this.count = bounds.length - 1;
    this.last = first + this.count - 1;
    this.times = times;
    this.#offset = offset;
    this.#bounds = bounds;
    this.#columns = columns;
    this.#changes = changes;
    this.#numbers = numbers;
    this.#unfinished = unfinished;
  }

  /** @param {number} step */
  holds(step) {
    return Number.isInteger(step) && step >= this.first && step <= this.last;
  }

  /**
   * Null in the warm-up, and where the analysis cannot tell, as past a gap.
   * @param {number} index
   */
  stepOf(index) {
    const row = firstIndex(this.#changes.length, (at) => this.#changes[at] + this.#offset > index) - 1;
    return this.#numbers[row] >= 0 ? this.#numbers[row] : null;
  }

  /** @param {number} index */
  nameOfExecution(index) {
    const step = this.stepOf(index);
    if (step !== null) return `step ${step}`;
    return index < this.#offset + this.#bounds[0] ? "warm-up" : "step unknown";
  }

  /**
   * The time in which a rank stood still between two steps counts as one more.
   * @param {number} step
   */
  nameOf(step) {
    return step === this.last && this.#unfinished === "after" ? `after step ${step - 1}` : `step ${step}`;
  }

  /** @param {number} row Of `times`. */
  nameOfRow(row) {
    const first = this.stepOfRow(row);
    const last = Math.min(this.stepOfRow(row + 1) - 1, this.last);
    return first === last ? this.nameOf(first) : `steps ${first}–${last}`;
  }

  /**
   * Whether the rank's record ends in it.
   * @param {number} row
   */
  isUnfinished(row) {
    return Boolean(this.#unfinished) && this.stepOfRow(row + 1) > this.last;
  }

  /** @param {number} row */
  stepOfRow(row) {
    return this.first + row * this.stride("time");
  }

  /**
   * How many steps an axis cannot tell apart.
   * @param {Axis} axis
   */
  stride(axis) {
    return axis === "time" && this.times ? this.times.stride : 1;
  }

  /**
   * The step nearest to a place on an axis.
   * @param {number} position
   * @param {Axis} axis
   */
  nearest(position, axis) {
    const { times } = this;
    const passed =
      axis === "time" && times
        ? (firstIndex(times.length, (row) => times.starts[row] > position) - 1) * times.stride
        : firstIndex(this.count, (at) => this.#columns[at] > position) - 1;
    return this.first + Math.max(passed, 0);
  }

  /**
   * The indexes of a step's executions.
   * @param {number} step
   * @returns {Interval}
   */
  executions(step) {
    const at = clamp(step - this.first, 0, this.count - 1);
    return { from: this.#offset + this.#bounds[at], to: this.#offset + this.#bounds[at + 1] };
  }

  /**
   * @param {number} step
   * @param {Axis} axis
   * @returns {Interval}
   */
  interval(step, axis) {
    const at = clamp(step - this.first, 0, this.count - 1);
    if (axis === "order" || !this.times) return { from: this.#columns[at], to: this.#columns[at + 1] };
    const row = Math.floor(at / this.times.stride);
    return { from: this.times.starts[row], to: this.times.ends[row] };
  }
}
