// The Kernels view: the kernels of all graphs, the costliest first.

import { graphTitle, swatch } from "../core/badges.js";
import { readJson } from "../core/blobs.js";
import { card } from "../core/cards.js";
import { present } from "../core/collections.js";
import { fill, h } from "../core/dom.js";
import { formatBytes, formatCount, formatDuration, formatNumber, formatPlace, shortened } from "../core/format.js";
import { placeLink } from "../core/links.js";
import { go, graphRoute, route, routeNumber, routeRank } from "../core/route.js";
import { run } from "../core/run.js";
import { DataTable, meter } from "../core/table.js";
import { benchNotices, timeColumn, timeSources } from "../core/time_columns.js";
import { kernelCell, kernelWords } from "../pictures/kernel_table.js";

/**
 * @import { RunKernel } from "../core/payload.js"
 * @import { Column } from "../core/table.js"
 */

const LONGEST_CODE = 200;

/** @param {RunKernel} kernel */
const timesOf = ({ call }) => call.times;

/** @param {RunKernel} kernel */
const isInCode = ({ call }) => call.index >= 0;

/** @type {import("../core/slot.js").View} */
export const kernelsView = {
  title: "Kernels",
  applies: () => run.kernels !== null,
  async render(box) {
    if (!run.kernels) return;
    const { kernels, graphsLeftOut, notes } = await readJson(run.kernels);
    const sources = timeSources(kernels, timesOf);
    const costs = sources.map((source) => costColumns(kernels, source, sources.length > 1));
    const table = new DataTable({
      name: "kernels",
      rows: kernels,
      columns: [...kernelColumns(kernels), kernels.some(isInCode) && bytesColumn, ...costs.flat()],
      largestFirst: costs[0]?.at(-1) ?? bytesColumn,
      filter: "Filter by kernel, op or line",
      tools: h("span.muted", timingNote(kernels)),
      empty: "No kernel is in this report.",
      onSelect: (kernel) =>
        go({
          ...graphRoute(kernel.rank, kernel.graph),
          ...(isInCode(kernel)
            ? { dump: route.dump === "fusion" ? "fusion" : "kernels", kernel: kernel.call.index + 1 }
            : { dump: "summary" }),
        }),
      isSelected: ({ rank, graph, call }) =>
        rank === routeRank() && graph === route.graph && call.index + 1 === routeNumber("kernel"),
    });
    const leftOut =
      graphsLeftOut > 0 &&
      h(
        "p.footnote",
        `The kernels of ${formatCount(graphsLeftOut, "graph")} are not listed; their Kernels tabs say why.`,
      );
    fill(box, card(null, benchNotices(), table.element, leftOut, notes.length > 0 && h("p.footnote", notes.join(" "))));
    return () => table.showSelection();
  },
};

/** @type {(kernels: RunKernel[]) => (Column<RunKernel> | false)[]} */
function kernelColumns(kernels) {
  return [
    { title: "Kernel and its ops", value: ({ call }) => kernelWords(call), cell: ({ call }) => kernelCell(call) },
    kernels.some(isInCode) && {
      title: "Source",
      value: ({ sources }) => sources.map((source) => `${formatPlace(source)} ${source.code}`).join(" "),
      cell: sourceCell,
    },
    { title: "Graph", value: ({ row }) => graphTitle(run.graphs[row]), cell: graphCell },
    run.hasOrder && {
      title: "Calls",
      hint: "In the whole run, on all ranks. Unknown in a branch or a loop",
      numeric: true,
      value: ({ calls }) => calls,
      cell: ({ calls }) => (calls === null ? h("span.muted", "unknown") : formatNumber(calls)),
    },
  ];
}

/** @param {RunKernel} kernel */
const bytesMoved = ({ call: { read, written }, calls, repeats }) =>
  read === null || written === null ? null : (read + written) * (calls ?? repeats);

/** @type {Column<RunKernel>} */
const bytesColumn = {
  title: "Bytes",
  hint: "The sizes of its arguments, times its calls. Not measured traffic",
  numeric: true,
  value: bytesMoved,
  cell: (kernel) => {
    const bytes = bytesMoved(kernel);
    return bytes === null ? h("span.muted", "unknown") : formatBytes(bytes);
  },
};

/**
 * One call's time and, where calls were counted, that of all.
 * @type {(kernels: RunKernel[], source: string, isOneOfSeveral: boolean) => Column<RunKernel>[]}
 */
function costColumns(kernels, source, isOneOfSeveral) {
  const most = kernels.reduce((most, { totals }) => Math.max(most, totals[source] ?? 0), 0);
  /** @type {Column<RunKernel>} */
  const total = {
    title: isOneOfSeveral ? `Total by ${source}` : "Total",
    hint: "One call's time, times the calls",
    numeric: true,
    wraps: true,
    value: ({ totals }) => totals[source],
    cell: ({ totals }) =>
      source in totals && h("span.nowrap", formatDuration(totals[source]), meter(totals[source] / most)),
  };
  return present([timeColumn(source, timesOf), most > 0 && total]);
}

/** @param {RunKernel} kernel */
function sourceCell({ sources, moreSources }) {
  const lines = sources.map((source) =>
    h(
      "div.quoted",
      placeLink(source),
      " ",
      h("code.muted", { title: source.code }, shortened(source.code, LONGEST_CODE)),
    ),
  );
  return [lines, moreSources > 0 && h("div.quoted.muted", `and ${formatCount(moreSources, "more line")}`)];
}

/** @param {RunKernel} kernel */
function graphCell({ row, repeats }) {
  const graph = run.graphs[row];
  const facts = present([graph.id, repeats > 1 && `${repeats}× in it`]).join(" · ");
  return [h("span.name", swatch(graph), graphTitle(graph)), h("div.muted", facts)];
}

/** @param {RunKernel[]} kernels */
function timingNote(kernels) {
  const untimed = kernels.filter((kernel) => !timesOf(kernel).some(({ ns }) => ns !== null));
  if (untimed.length === kernels.length) {
    const command = h("code", "graphtrace bench PATH --kernels -o k.json");
    return [
      "Bytes are only a hint of cost. For times, pass a torch.profiler trace too, or run ",
      command,
      " and render with ",
      h("code", "--bench k.json"),
    ];
  }
  const isProfiled = timeSources(kernels, timesOf).includes("profile");
  const hasExtern = untimed.some(({ call }) => call.kind !== "generated");
  const why = hasExtern && !isProfiled ? "; bench times only generated kernels" : "";
  return untimed.length > 0 && `No time for ${untimed.length} of ${formatCount(kernels.length, "row")}${why}.`;
}
