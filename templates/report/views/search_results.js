// The rows of the Search view.

import { paged } from "../core/controls.js";
import { h } from "../core/dom.js";
import { formatNumber } from "../core/format.js";
import { routeLink } from "../core/links.js";

/**
 * @import { Child } from "../core/dom.js"
 * @import { RouteChanges } from "../core/route.js"
 */

/** @type {(target: RouteChanges, title: Child, text: Child) => HTMLElement} */
export const resultRow = (target, title, text) =>
  routeLink("a.result", target, h("span", title), h("span.mono.muted", text));

/**
 * @template T
 * @param {string} title
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} buildRow
 */
export function resultGroup(title, items, buildRow) {
  if (!items.length) return null;
  const list = h("div");
  return [h("h3", `${title} (${formatNumber(items.length)})`), list, paged(list, items, buildRow, 20)];
}
