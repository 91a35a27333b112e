// Arithmetic on numbers and sorted columns.

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/**
 * The first index below `length` for which `passed(index)` holds; it must hold for all later ones too.
 * @param {number} length
 * @param {(index: number) => boolean} passed
 */
export function firstIndex(length, passed) {
  let low = 0;
  while (low < length) {
    const middle = (low + length) >>> 1;
    if (passed(middle)) length = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * In place.
 * @param {Float64Array} column
 */
export function runningSum(column) {
  for (let row = 1; row < column.length; row++) column[row] += column[row - 1];
  return column;
}

/**
 * The smallest of 1, 2, 5, 10, 20, ... that is at least `least`.
 * @param {number} least
 */
export function roundInterval(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
