// The two axes, and stretches of them.

/**
 * Nanoseconds from the start of the run, or columns of executions.
 * @typedef {"time" | "order"} Axis
 */
/** @typedef {{ from: number, to: number }} Interval */
/** @typedef {Interval & { axis: Axis }} Viewport What the timeline shows. */

/**
 * @param {number} from
 * @param {number} to
 * @returns {Interval}
 */
export function padded(from, to, share = 0.015) {
  const margin = (to - from || 1) * share;
  return { from: from - margin, to: to + margin };
}
