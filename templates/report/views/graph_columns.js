// The columns of a table of graphs.

import { DIRECTION_SIGNS, LAUNCH_HINT, cacheBadge, swatch } from "../core/badges.js";
import { joined, present } from "../core/collections.js";
import { h } from "../core/dom.js";
import { formatDuration, formatNumber, formatPlace } from "../core/format.js";
import { placeLink } from "../core/links.js";
import { run } from "../core/run.js";
import { meter } from "../core/table.js";
import { timeColumns } from "../core/time_columns.js";
import { ranksColumn } from "./ranks_column.js";

/**
 * @import { Child } from "../core/dom.js"
 * @import { RunGraph } from "../core/payload.js"
 * @import { Column } from "../core/table.js"
 */

/** @param {RunGraph[]} graphs */
export function launchNote(graphs) {
  const advice = graphs.some(({ deviceMedian }) => deviceMedian !== null)
    ? ""
    : " For their times, pass a torch.profiler trace together with the trace folder.";
  const note = `* Launch time. The graph runs on a GPU, where its kernels may finish later.${advice}`;
  return graphs.some((graph) => graph.launch && graph.total !== null) && h("p.footnote", note);
}

/** @type {(graph: RunGraph, time: number | null) => Child} */
const timeCell = (graph, time) =>
  time !== null && [formatDuration(time), graph.launch && h("span.launch", { title: LAUNCH_HINT }, "*")];

/** @type {(title: string, field: "median" | "p99") => Column<RunGraph>} */
const timeColumn = (title, field) => ({
  title,
  numeric: true,
  value: (graph) => graph[field],
  cell: (graph) => timeCell(graph, graph[field]),
});

/**
 * @param {RunGraph[]} graphs
 * @param {boolean} merged Whether a row stands for several ranks.
 * @returns {(Column<RunGraph> | false)[]}
 */
export function graphColumns(graphs, merged) {
  /** @param {keyof RunGraph} field */
  const known = (field) => graphs.some((graph) => graph[field] !== null);
  const longest = graphs.reduce((most, graph) => Math.max(most, graph.total ?? 0), 1);
  return [
    { title: "Function", value: (graph) => graph.label, cell: (graph) => h("span.name", swatch(graph), graph.label) },
    { title: "Direction", value: ({ kind }) => kind, cell: ({ kind }) => joined([kind, DIRECTION_SIGNS[kind]], " ") },
    known("file") && { title: "Source", value: formatPlace, cell: placeLink },
    {
      title: "Graph",
      value: ({ name, id }) => `${name} ${id ?? ""}`,
      cell: ({ name, id }) => h("span.muted.nowrap", joined([name, id], " · ")),
    },
    merged && ranksColumn,
    run.hasOrder && {
      title: "Calls",
      numeric: true,
      value: ({ calls }) => calls,
      cell: ({ calls }) => (calls || run.someSteps ? formatNumber(calls) : h("span.muted", "never ran")),
    },
    known("total") && {
      title: "Total",
      hint: merged ? "Of all ranks together" : null,
      numeric: true,
      value: (graph) => graph.total,
      cell: (graph) => graph.total !== null && [timeCell(graph, graph.total), meter(graph.total / longest)],
    },
    known("median") && timeColumn("Median", "median"),
    known("p99") && timeColumn("p99", "p99"),
    ...(known("deviceMedian") ? deviceColumns(graphs) : []),
    known("compileTime") && {
      title: "Compile time",
      hint: merged ? "The median over ranks" : null,
      numeric: true,
      value: ({ compileTime }) => compileTime,
      cell: ({ compileTime }) => formatDuration(compileTime),
    },
    { title: "Cache", value: ({ cache }) => cache, cell: ({ cache }) => cacheBadge(cache) },
    graphs.some(({ estimates }) => estimates.length) && estimateColumn,
    ...timeColumns(graphs, ({ times }) => times),
  ];
}

/** @type {(graphs: RunGraph[]) => (Column<RunGraph> | false)[]} */
function deviceColumns(graphs) {
  const where = graphs.some(({ launch }) => launch) ? "Device" : "Kernel";
  const longest = graphs.reduce((most, { deviceTotal }) => Math.max(most, deviceTotal ?? 0), 0);
  return [
    {
      title: `${where} time`,
      hint: "The sum of the kernels that a profile shows, in the median of its calls. The Kernels view lists them",
      numeric: true,
      value: ({ deviceMedian }) => deviceMedian,
      cell: ({ deviceMedian }) => formatDuration(deviceMedian),
    },
    longest > 0 && {
      title: `${where} total`,
      hint: "That median, times all its calls",
      numeric: true,
      value: ({ deviceTotal }) => deviceTotal,
      cell: ({ deviceTotal }) => deviceTotal !== null && [formatDuration(deviceTotal), meter(deviceTotal / longest)],
    },
  ];
}

/** @type {Column<RunGraph>} */
const estimateColumn = {
  title: "Estimate",
  hint: "Inductor's own, for one call; not measured. The graph's Metrics tab has it by rank",
  numeric: true,
  value: ({ estimates }) => estimates.at(0)?.ns,
  cell: ({ estimates }) => {
    const ends = present([estimates.at(-1), estimates.at(0)]).map(({ ns }) => formatDuration(ns));
    return [...new Set(ends)].join(" – ");
  },
};
