// Links and menus that change the route.

import { menu } from "./controls.js";
import { h } from "./dom.js";
import { formatPlace } from "./format.js";
import { NO_SELECTION, go, hashWith } from "./route.js";
import { run } from "./run.js";

/**
 * @import { Children } from "./dom.js"
 * @import { FileAndLine } from "./format.js"
 * @import { RouteChanges } from "./route.js"
 */

/**
 * A link to the current route with `changes`.
 * @param {"a" | `a.${string}`} selector
 * @param {RouteChanges} changes
 * @param {Children} children
 */
export function routeLink(selector, changes, ...children) {
  /** @type {HTMLAnchorElement} */
  const link = h(selector, { href: hashWith(changes) }, children);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  });
  return link;
}

/**
 * A file and line, which leads to the Source view where that has the line.
 * @param {(FileAndLine & { origin?: string }) | null} place
 */
export function placeLink(place) {
  if (!place || (!place.file && place.line === null)) return null;
  const target = { view: "source", file: place.file, source: place.line };
  const linked = run.source && place.file && (place.origin ?? "user") === "user";
  const element = linked ? routeLink("a.place", target, formatPlace(place)) : h("span.place.muted", formatPlace(place));
  element.title = place.file ?? "";
  return element;
}

export const rankOptions = () => run.ranks.map(({ number }) => ({ value: number, title: `Rank ${number}` }));

/**
 * Only where there are several ranks.
 * @param {number} chosen
 */
export const rankMenu = (chosen) =>
  run.ranks.length > 1 && menu("Rank", rankOptions(), chosen, (rank) => go({ ...NO_SELECTION, rank }));
