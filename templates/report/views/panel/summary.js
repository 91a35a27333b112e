// The panel's Summary and Metrics tab: what is known about a compile besides its dumps.

import { eventBadge, graphChip } from "../../core/badges.js";
import { factList, notice } from "../../core/cards.js";
import { disclosure } from "../../core/controls.js";
import { h } from "../../core/dom.js";
import { whyNoDumps } from "../../core/dump_notices.js";
import {
  capitalised,
  formatBytes,
  formatDuration,
  formatNumber,
  formatPlace,
  formatRanks,
  shortened,
} from "../../core/format.js";
import { placeLink, routeLink } from "../../core/links.js";
import { graphRoute } from "../../core/route.js";
import { run } from "../../core/run.js";
import { shareBar, shareLegend } from "../../core/shares.js";
import { DataTable, meter } from "../../core/table.js";
import { phaseNames, phaseShares } from "../compile_phases.js";
import { eventReason, stackList } from "../event_reason.js";
import { metricLists } from "./metrics.js";

/**
 * @import { Child } from "../../core/dom.js"
 * @import { EstimateData, EventData, LinkData, SpecializationData } from "../../core/payload.js"
 * @import { Dump, Graph, Rank } from "../../core/rank.js"
 * @import { Selection } from "./selection.js"
 */

/** @param {Selection} selection */
export function summary({ rank, graph, compile, dumps }) {
  const details = compile?.details;
  const logged = graph || compile ? details : rank.outside;
  return h(
    "div.summary",
    graph && !dumps.size ? graphWithoutDumps(rank, graph) : whyNoDumps(rank),
    graph && h("section", h("h3", "This graph"), graphFigures(graph)),
    section("Inductor's estimate of one call", graph && run.graphs[graph.row].estimates, estimateTable),
    section("Compile time by phase", compile?.phases, (phases) => {
      const shares = phaseShares(phases, phaseNames(rank));
      return [shareBar(shares), shareLegend(shares, formatDuration)];
    }),
    section("Breaks, recompiles and failures", logged?.events, (events) => h("ul.items", events.map(eventItem))),
    !graph &&
      section("Graphs", compile?.graphs, (graphs) =>
        h(
          "div.chips",
          graphs.map((at) => graphChip(rank.number, rank.graphs[at])),
        ),
      ),
    section("Specializations and guards on sizes", details?.specializations, specializationTable),
    section("Links", logged?.links, (links) => h("ul.items", links.map(linkItem))),
    !graph && section("Dumps", [...dumps.values()], dumpsByAttempt),
    section("Stack", details?.stack, stackList),
    section("Metrics", details?.metrics, metricLists),
    section("Backward metrics", details?.backwardMetrics, metricLists),
  );
}

/** @type {<T>(title: string, items: T[] | undefined, build: (items: T[]) => Child) => Child} */
const section = (title, items, build) => (items?.length ? h("section", h("h3", title), build(items)) : null);

/** @type {(rank: Rank, graph: Graph) => Child} */
function graphWithoutDumps(rank, graph) {
  const twin = run.graphs[graph.row];
  const elsewhere = run.hasDumps && !rank.complete && twin.rank !== rank.number;
  return [
    whyNoDumps(rank) ?? notice("The log names this graph but holds none of its dumps."),
    elsewhere &&
      h("p", routeLink("a", graphRoute(twin.rank, twin.name), `Show this function's graph on rank ${twin.rank}`)),
  ];
}

/** @param {Graph} graph */
function graphFigures(graph) {
  const launch = graph.launch ? " (launch)" : "";
  const { times } = run.graphs[graph.row];
  const measured = times.map(({ source, summary, lines }) => [
    capitalised(source),
    [summary, lines.map((line) => h("div.muted", line))],
  ]);
  return factList({
    Calls: run.hasOrder && formatNumber(graph.calls),
    [`Total${launch}`]: formatDuration(graph.total),
    [`Median${launch}`]: formatDuration(graph.median),
    [`p99${launch}`]: formatDuration(graph.p99),
    "In kernels (profile)": formatDuration(graph.deviceMedian),
    "Compile time": formatDuration(graph.compileTime),
    Devices: graph.devices.join(", "),
    ...Object.fromEntries(measured),
  });
}

/** @param {EstimateData[]} rows The longest first. */
function estimateTable(rows) {
  return new DataTable({
    rows,
    columns: [
      { title: "On", value: ({ ranks }) => ranks[0], cell: ({ ranks }) => formatRanks(ranks, 12) },
      {
        title: "Estimated, not measured",
        value: ({ ns }) => ns,
        cell: ({ ns }) => [formatDuration(ns), meter(ns / rows[0].ns)],
      },
    ],
  }).element;
}

/** @param {EventData} event */
const eventItem = (event) =>
  h("li.event-item", eventBadge(event.kind), h("div", eventReason(event)), placeLink(event.place));

/**
 * With its URL in plain sight. Only a web address becomes a link.
 * @param {LinkData} link
 */
function linkItem({ name, url }) {
  const address = /^https?:\/\//i.test(url)
    ? h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, url)
    : h("code", url);
  return h("li", `${name}: `, address);
}

/** @param {Dump[]} dumps */
function dumpsByAttempt(dumps) {
  /** @param {Dump} dump */
  const link = ({ id, title, size }) =>
    routeLink("a.chip", { dump: id, line: null, find: null }, shortened(title, 70), h("span.muted", formatBytes(size)));
  const attempts = Map.groupBy(dumps, ({ attempt }) => attempt);
  return [...attempts].map(([attempt, members]) =>
    h("div.chips", attempts.size > 1 && h("span.muted", `Attempt ${attempt}`), members.map(link)),
  );
}

/** @param {SpecializationData[]} rows */
function specializationTable(rows) {
  /** @param {SpecializationData} row */
  const text = ({ symbol, value }) => (symbol ? `${symbol} = ${value}` : value);
  return new DataTable({
    name: "sizes",
    rows,
    columns: [
      {
        title: "Size",
        value: text,
        cell: (row) =>
          row.stack.length ? disclosure(h("code", text(row)), () => stackList(row.stack)) : h("code", text(row)),
      },
      { title: "Of", value: ({ sources }) => sources.join(", "), cell: ({ sources }) => h("code", sources.join(", ")) },
      { title: "Why", value: ({ reason }) => reason },
      { title: "Where", value: ({ place }) => place && formatPlace(place), cell: ({ place }) => placeLink(place) },
    ],
  }).element;
}
