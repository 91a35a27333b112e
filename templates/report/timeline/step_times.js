// Where the time of one rank's steps went. In a very long run a row stands for `stride` steps.

/** @import { StepTimesData } from "../core/payload.js" */

/** In the order of the columns, and each the name of its colour. */
export const STEP_PARTS = /** @type {const} */ ([
  "in-graphs",
  "loading",
  "optimizer",
  "waiting",
  "compiling",
  "between",
  "stalled",
]);

/** @typedef {(typeof STEP_PARTS)[number]} StepPart */

export class StepTimes {
  #parts;
  #tick;

  /**
   * @param {StepTimesData} data
   * @param {Float64Array[]} columns
   * @param {number} tick
   */
  constructor({ start, stride }, [slack, ...parts], tick) {
    this.#parts = parts;
    this.#tick = tick;
    this.stride = stride;
    this.length = slack.length;
    this.starts = new Float64Array(slack.length);
    this.ends = new Float64Array(slack.length);
    for (let row = 0, clock = start; row < slack.length; row++) {
      this.starts[row] = clock += slack[row] * tick;
      for (const column of parts) clock += column[row] * tick;
      this.ends[row] = clock;
    }
    /** Those that some step has. */
    this.parts = STEP_PARTS.filter((_, at) => parts[at].some(Boolean));
  }

  /** @param {number} row */
  duration(row) {
    return this.ends[row] - this.starts[row];
  }

  /**
   * @param {number} row
   * @param {StepPart} part
   */
  spent(row, part) {
    return this.#parts[STEP_PARTS.indexOf(part)][row] * this.#tick;
  }
}
