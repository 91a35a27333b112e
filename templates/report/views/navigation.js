// The views, their tabs, and which of them the route asks for.

import { notice } from "../core/cards.js";
import { fill, h, pageElement } from "../core/dom.js";
import { formatNumber, formatRanks } from "../core/format.js";
import { routeLink } from "../core/links.js";
import { NO_SELECTION, route, routeNumber } from "../core/route.js";
import { knownRank, run } from "../core/run.js";
import { breaksView } from "./breaks.js";
import { compareView } from "./compare.js";
import { compilesView } from "./compiles.js";
import { graphsView } from "./graphs.js";
import { kernelsView } from "./kernels.js";
import { runView } from "./run.js";
import { searchView } from "./search.js";
import { sourceView } from "./source.js";
import { stepsView } from "./steps.js";
import { timelineView } from "./timeline.js";

/** @import { View } from "../core/slot.js" */

/** By their names in the URL, in the order of their tabs. */
const VIEWS = Object.entries({
  timeline: timelineView,
  steps: stepsView,
  graphs: graphsView,
  kernels: kernelsView,
  compiles: compilesView,
  breaks: breaksView,
  source: sourceView,
  compare: compareView,
  run: runView,
  search: searchView,
});
const VIEWS_WITHOUT_PANEL = [compareView, runView];

const applicableViews = () => new Map(VIEWS.filter(([, view]) => view.applies?.() ?? true));

export function routeView() {
  const views = applicableViews();
  const onlyGraphs = run.graphs.length > 0 && !run.ranks.some((rank) => rank.compiles);
  return views.get(route.view ?? "") ?? views.get("timeline") ?? (onlyGraphs ? graphsView : compilesView);
}

/** @param {View} current */
export function showViewTabs(current) {
  const tabs = [...applicableViews()].map(([id, view]) => {
    if (!view.title) return null;
    const count = view.count?.() ?? 0;
    const changes = { view: id, q: null, ...(VIEWS_WITHOUT_PANEL.includes(view) ? NO_SELECTION : {}) };
    const link = routeLink("a", changes, view.title, count > 0 && h("span.badge", formatNumber(count)));
    link.dataset.focus = `view ${id}`;
    link.ariaCurrent = view === current ? "page" : null;
    return link;
  });
  fill(pageElement("views"), tabs);
  const lacks = routeLacks(current);
  fill(pageElement("link-notice"), lacks.length > 0 && notice(lacks.join(" ")));
}

/**
 * What the URL asks for and the report does not have.
 * @param {View} current
 */
function routeLacks(current) {
  const unknownRanks = /** @type {const} */ (["rank", "only"]).filter(
    (field) => route[field] !== undefined && knownRank(routeNumber(field)) === null,
  );
  const held = formatRanks(run.ranks.map(({ number }) => number));
  const lacks = unknownRanks.map((field) => `This report has no rank ${route[field]}; it holds ${held}.`);
  const isUnknown = route.view !== undefined && route.view !== "search" && !applicableViews().has(route.view);
  return isUnknown ? [`This report has no view “${route.view}”, so this is ${current.title}.`, ...lacks] : lacks;
}
