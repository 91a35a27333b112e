// Which lines two texts share. Lines that occur once in each anchor the rest (patience diff), so that long dumps
// take about linear time; the short stretches between anchors get an exact longest common subsequence.

import { firstIndex } from "./numbers.js";

/** @typedef {[inA: number, inB: number]} Pair */
/** @typedef {{ left: number | null, right: number | null, equal: boolean }} DiffRow The index of a line on each side. */

const MOST_EXACT_CELLS = 4e6;

/**
 * For each item of `a`, the index of its partner in `b`, or -1. Partners are in rising order.
 * @template T
 * @param {T[]} a
 * @param {T[]} b
 */
export function findPartners(a, b) {
  const partner = new Int32Array(a.length).fill(-1);
  const stretches = [[0, a.length, 0, b.length]];
  for (let stretch; (stretch = stretches.pop());) {
    let [a0, a1, b0, b1] = stretch;
    while (a0 < a1 && b0 < b1 && a[a0] === b[b0]) partner[a0++] = b0++;
    while (a0 < a1 && b0 < b1 && a[a1 - 1] === b[b1 - 1]) partner[--a1] = --b1;
    if (a0 === a1 || b0 === b1) continue;
    const [left, right] = [a.slice(a0, a1), b.slice(b0, b1)];
    const exact = left.length * right.length <= MOST_EXACT_CELLS;
    const pairs = (exact ? commonSubsequence : anchorPairs)(left, right).map(([i, j]) => [a0 + i, b0 + j]);
    for (const [i, j] of pairs) {
      partner[i] = j;
      if (!exact) stretches.push([a0, i, b0, j]);
      [a0, b0] = [i + 1, j + 1];
    }
    if (!exact && pairs.length) stretches.push([a0, a1, b0, b1]);
  }
  return partner;
}

/** @type {<T>(a: T[], b: T[]) => Pair[]} */
function commonSubsequence(a, b) {
  const width = b.length + 1;
  const longest = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1, at = i * width + j; j >= 0; j--, at--) {
      longest[at] = a[i] === b[j] ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
    }
  }
  /** @type {Pair[]} */
  const pairs = [];
  for (let i = 0, j = 0; i < a.length && j < b.length;) {
    if (a[i] === b[j]) pairs.push([i++, j++]);
    else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
    else j++;
  }
  return pairs;
}

/**
 * The longest rising run of pairs of lines that occur once on each side or, failing those, of any shared lines.
 * @type {<T>(a: T[], b: T[]) => Pair[]}
 */
function anchorPairs(a, b) {
  /** @type {Map<unknown, { left: number[], right: number[] }>} */
  const places = new Map(a.map((line) => [line, { left: [], right: [] }]));
  a.forEach((line, i) => places.get(line)?.left.push(i));
  b.forEach((line, j) => places.get(line)?.right.push(j));
  const shared = [...places.values()].filter(({ right }) => right.length);
  const unique = shared.filter(({ left, right }) => left.length === 1 && right.length === 1);
  const pairs = (unique.length ? unique : shared).flatMap(({ left, right }) =>
    left.slice(0, right.length).map((i, at) => /** @type {Pair} */ ([i, right[at]])),
  );
  return longestRisingRun(pairs.sort(([i], [other]) => i - other));
}

/** @param {Pair[]} pairs Sorted by their index in `a`. */
function longestRisingRun(pairs) {
  /** @typedef {{ pair: Pair, before: Link | undefined }} Link */
  /** @type {Link[]} */
  const tails = [];
  for (const pair of pairs) {
    const length = firstIndex(tails.length, (at) => tails[at].pair[1] > pair[1]);
    tails[length] = { pair, before: tails[length - 1] };
  }
  const rising = [];
  for (let link = tails.at(-1); link; link = link.before) rising.push(link.pair);
  return rising.reverse();
}

/**
 * @param {string[]} a
 * @param {string[]} b
 */
export function diffRows(a, b) {
  /** @type {Map<string, number>} */
  const numbers = new Map();
  /** @param {string} line */
  const numbered = (line) => numbers.get(line) ?? numbers.set(line, numbers.size).get(line);
  const partner = findPartners(a.map(numbered), b.map(numbered));
  /** @type {DiffRow[]} */
  const rows = [];
  for (let i = 0, j = 0; i < a.length || j < b.length;) {
    let next = i;
    while (next < a.length && partner[next] < 0) next++;
    const nextRight = next < a.length ? partner[next] : b.length;
    while (i < next || j < nextRight)
      rows.push({ left: i < next ? i++ : null, right: j < nextRight ? j++ : null, equal: false });
    if (next < a.length) rows.push({ left: i++, right: j++, equal: true });
  }
  return rows;
}
