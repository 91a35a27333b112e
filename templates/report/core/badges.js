// How graphs, compiles and their events are named and marked, alike in every view.

import { present } from "./collections.js";
import { h } from "./dom.js";
import { routeLink } from "./links.js";
import { graphRoute } from "./route.js";

/**
 * @import { Child } from "./dom.js"
 * @import { GraphOutline } from "./payload.js"
 */

export const LAUNCH_HINT = "This graph runs on a GPU, so its times are launch times: the kernels may finish later.";

/** @type {Partial<Record<string, string>>} */
export const DIRECTION_SIGNS = { forward: "▸", backward: "◂" };

/** @type {Partial<Record<string, { sign?: string, tone?: "ok" | "warning" | "error", hint?: string }>>} */
export const COMPILE_STATUSES = {
  ok: { sign: "✓", tone: "ok" },
  failed: { sign: "✕", tone: "error" },
  limit: { sign: "!", tone: "warning", hint: "Refused: too many recompiles" },
  unfinished: { sign: "…", tone: "warning", hint: "The log ends inside it" },
  empty: { sign: "∅", hint: "No graph came of it" },
  unknown: { hint: "The log has no metrics for it" },
};

/** @type {Partial<Record<string, string>>} */
const EVENT_TONES = { failure: "error", "recompile-limit": "error", "graph-break": "warning", recompile: "warning" };

/** @param {GraphOutline} graph */
export const graphTitle = (graph) => present([graph.label, DIRECTION_SIGNS[graph.kind]]).join(" ");

/** @param {GraphOutline} graph */
export const swatch = (graph) => h(`span.swatch.series-${graph.colour}${graph.kind === "backward" ? ".backward" : ""}`);

/** @type {(rank: number, graph: GraphOutline, note?: Child) => HTMLElement} */
export const graphChip = (rank, graph, note) =>
  routeLink("a.chip", graphRoute(rank, graph.name), swatch(graph), graphTitle(graph), note);

/** @param {string | null} cache */
export const cacheBadge = (cache, prefix = "") =>
  cache && h(cache === "hit" ? "span.badge.ok" : "span.badge", prefix + cache);

/** @param {string} kind */
export const eventBadge = (kind) => h(`span.badge.${EVENT_TONES[kind] ?? ""}`, kind.replaceAll("-", " "));

/** @param {string} status */
export function statusBadge(status, text = status) {
  const { sign = "?", tone = "", hint = status } = COMPILE_STATUSES[status] ?? {};
  return h(`span.badge.${tone}`, { title: hint }, `${sign} ${text}`);
}
