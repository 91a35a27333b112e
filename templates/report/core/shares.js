// A length of time cut into parts, as a bar and as a legend.

import { h, styled } from "./dom.js";
import { formatDuration } from "./format.js";

/** @typedef {{ name: string, amount: number, tone: string }} Share `tone` is the class that colours it. */

/** @param {Share[]} shares */
export function shareBar(shares) {
  const pieces = shares
    .filter(({ amount }) => amount > 0)
    .map(({ name, amount, tone }) =>
      styled(h(`span.${tone}`, { title: `${name}: ${formatDuration(amount)}` }), { flexGrow: `${amount}` }),
    );
  return h("span.shares", pieces);
}

/**
 * @param {Share[]} shares
 * @param {(amount: number) => string} [describe]
 */
export function shareLegend(shares, describe) {
  const entries = shares.map(({ name, amount, tone }) =>
    h("span", h(`span.swatch.${tone}`), name, describe && h("b", describe(amount))),
  );
  return h("span.legend", entries);
}
