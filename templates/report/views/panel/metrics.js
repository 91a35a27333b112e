// A compile's metrics, sorted into counts, times and the rest by their names.

import { factList } from "../../core/cards.js";
import { h } from "../../core/dom.js";
import { formatDuration } from "../../core/format.js";

/** @import { Metric } from "../../core/payload.js" */

const NANOSECONDS_BY_SUFFIX = { _s: 1e9, _ms: 1e6, _us: 1e3, _ns: 1 };

/** @param {Metric[]} metrics */
export function metricLists(metrics) {
  const groups = Map.groupBy(metrics, groupOf);
  const lists = ["Counts", "Times", "Other"].map((title) => {
    const facts = groups
      .get(title)
      ?.map(({ name, value }) => /** @type {const} */ ([name, valueText(value, unitOf(name))]));
    return facts && h("div", h("h4", title), factList(Object.fromEntries(facts)));
  });
  return h("div.columns.metrics", lists);
}

/** @type {(metric: Metric) => string} */
function groupOf({ name }) {
  if (/_count$|cache_size$|^num_/.test(name)) return "Counts";
  return unitOf(name) ? "Times" : "Other";
}

/**
 * In nanoseconds, if the metric is a length of time.
 * @param {string} name
 */
function unitOf(name) {
  if (/^(start|end)_time/.test(name)) return undefined;
  return Object.entries(NANOSECONDS_BY_SUFFIX).find(([suffix]) => name.endsWith(suffix))?.[1];
}

/** @type {(value: unknown, unit?: number) => string} */
function valueText(value, unit) {
  if (Array.isArray(value)) return value.map((item) => valueText(item)).join("\n");
  if (typeof value === "number" && unit && value > 0) return formatDuration(value * unit);
  return typeof value === "string" ? value : JSON.stringify(value);
}
