// Small helpers for lists and caches.

/** @typedef {null | undefined | false | "" | 0} Absent */

/**
 * @template K, V
 * @param {(key: K) => V} compute
 * @returns {(key: K) => V}
 */
export function memoised(compute) {
  /** @type {Map<K, V>} */
  const results = new Map();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return /** @type {V} */ (results.get(key));
  };
}

/**
 * @template T
 * @param {ArrayLike<T>} items At least one.
 */
export const lastOf = (items) => items[items.length - 1];

/**
 * @template T
 * @param {(T | Absent)[]} items
 */
export const present = (items) => /** @type {T[]} */ (items.filter(Boolean));

/**
 * The items that are present, with `separator` between them.
 * @template T
 * @param {(T | Absent)[]} items
 * @param {string} separator
 */
export const joined = (items, separator) => present(items).flatMap((item, at) => (at ? [separator, item] : [item]));
