// The panel's first line: what is selected, and the button that closes it.

import { cacheBadge, statusBadge, swatch } from "../../core/badges.js";
import { joined } from "../../core/collections.js";
import { h } from "../../core/dom.js";
import { formatCount, formatDuration } from "../../core/format.js";
import { placeLink, routeLink } from "../../core/links.js";
import { NO_SELECTION, compileRoute, go } from "../../core/route.js";
import { run } from "../../core/run.js";

/**
 * @import { Child } from "../../core/dom.js"
 * @import { Selection } from "./selection.js"
 */

export const closePanel = () => go({ ...NO_SELECTION, dump: null });

/** @type {(selection: Selection, execution: HTMLElement) => HTMLElement} */
export function panelHeader(selection, execution) {
  const { title, facts } = describe(selection);
  return headerWith(title, facts, execution);
}

/** @type {(title: Child, facts: Child[], timing: HTMLElement) => HTMLElement} */
export function headerWith(title, facts, timing) {
  const close = h("button.quiet", { "aria-label": "Close", title: "Close (Esc)", onclick: closePanel }, "✕");
  return h("header", h("h2", title), h("p.muted", joined(facts, " · ")), timing, close);
}

/** @type {(selection: Selection) => { title: Child, facts: Child[] }} */
function describe({ rank, graph, compile }) {
  const where = run.ranks.length > 1 && `rank ${rank.number}`;
  if (graph) {
    const facts = [
      graph.kind,
      where,
      graph.name,
      compile ? routeLink("a", compileRoute(rank.number, compile.index), `compile ${graph.id}`) : graph.id,
      placeLink(graph),
      graph.cache && `cache ${graph.cache}`,
      run.hasOrder && formatCount(graph.calls, "call"),
      graph.median !== null && `median ${graph.launch ? "launch " : ""}${formatDuration(graph.median)}`,
    ];
    return { title: [swatch(graph), graph.label], facts };
  }
  if (!compile) return { title: "Logged outside any compile", facts: [where] };
  const badges = [statusBadge(compile.status), cacheBadge(compile.cache, "cache ")];
  return { title: compile.label, facts: [`compile ${compile.id}`, where, placeLink(compile), ...badges] };
}
