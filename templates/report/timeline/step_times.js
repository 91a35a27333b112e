// Where the time of one rank's steps went. In a very long run a row stands for `stride` steps.

/** @import { StepShares, StepTimesData } from "../core/payload.js" */

export class StepTimes {
  #shares;

  /**
   * @param {StepTimesData} data
   * @param {Float64Array[]} columns
   * @param {number} tick
   */
  constructor({ start, stride }, [slack, ...shares], tick) {
    const [graphs, between, compiling] = shares.map((column) => column.map((ticks) => ticks * tick));
    this.#shares = { graphs, between, compiling };
    this.stride = stride;
    this.length = slack.length;
    this.starts = new Float64Array(slack.length);
    this.ends = new Float64Array(slack.length);
    for (let row = 0, clock = start; row < slack.length; row++) {
      this.starts[row] = clock += slack[row] * tick;
      this.ends[row] = clock += graphs[row] + between[row] + compiling[row];
    }
  }

  /** @param {number} row */
  duration(row) {
    return this.ends[row] - this.starts[row];
  }

  /**
   * @param {number} row
   * @returns {StepShares}
   */
  shares(row) {
    const { graphs, between, compiling } = this.#shares;
    return { graphs: graphs[row], between: between[row], compiling: compiling[row] };
  }
}
