// The Run view: the ranks and their files, and all that was not recorded, not read, not checked or left out.

import { card, factList } from "../core/cards.js";
import { fill, h } from "../core/dom.js";
import { baseName, formatNumber, formatRanges, formatRanks } from "../core/format.js";
import { run } from "../core/run.js";
import { DataTable } from "../core/table.js";

/**
 * @import { RankEntry } from "../core/payload.js"
 * @import { Column } from "../core/table.js"
 */

const MOST_RANKS_WITHOUT_FILTER = 8;
const NEVER_RECORDED =
  "Eager code and its collectives, other backends than Inductor, AOTInductor at run time, graphs with no ops and " +
  "CUDA graphs that the script captures itself are never on the timeline.";

/** @type {import("../core/slot.js").View} */
export const runView = {
  title: "Run",
  count: () => run.problems.length,
  render(box) {
    fill(
      box,
      run.problems.length > 0 && card("Reading problems", problemTable()),
      card("This run", runFacts()),
      h(
        "div.columns",
        listCard("Checked", run.checked),
        listCard("Not checked", run.notChecked),
        listCard("Not recorded, or left out", [...run.timelineNotes, ...run.notes, NEVER_RECORDED]),
      ),
      card("Ranks", rankTable()),
    );
  },
};

/** @type {(title: string, lines: string[]) => HTMLElement | false} */
const listCard = (title, lines) =>
  lines.length > 0 &&
  card(
    title,
    h(
      "ul.plain",
      lines.map((line) => h("li", line)),
    ),
  );

function runFacts() {
  const groups = run.groups.slice(0, 20).map((group) => formatRanks(group, 12));
  return factList({
    Script: run.script,
    Started: run.started,
    PyTorch: run.torch,
    "Missing ranks": formatRanges(run.missingRanks, 50),
    "Groups with the same order": run.ranks.length > 1 && groups.join("\n"),
    Secrets: run.mask ? "Values that look like secrets are masked." : "Not masked (--keep-secrets).",
    "Made by": document.querySelector("meta[name=generator]")?.getAttribute("content"),
  });
}

function problemTable() {
  return new DataTable({
    name: "problems",
    rows: run.problems,
    columns: [
      { title: "Cause", value: ({ cause }) => cause, cell: ({ cause }) => h("span.badge.warning", cause) },
      { title: "What happened", value: ({ message }) => message },
      { title: "File", value: ({ file }) => file, cell: ({ file }) => h("span.path", file) },
      { title: "Line", numeric: true, value: ({ line }) => line },
      { title: "Times", numeric: true, value: ({ count }) => count },
    ],
  }).element;
}

/** @param {RankEntry} rank */
function ending({ ended, error }) {
  if (error) return `raised ${error}`;
  if (ended === null) return "unknown";
  return ended ? "exited" : "killed, or still running";
}

/** @type {(title: string, field: "compiles" | "graphs" | "executions") => Column<RankEntry>} */
const countColumn = (title, field) => ({
  title,
  numeric: true,
  value: (rank) => rank[field],
  cell: (rank) => formatNumber(rank[field]),
});

function rankTable() {
  return new DataTable({
    name: "ranks",
    rows: run.ranks,
    filter: run.ranks.length > MOST_RANKS_WITHOUT_FILTER && "Filter by host, end or file",
    columns: [
      { title: "Rank", value: ({ number }) => number },
      run.ranks.some(({ host }) => host) && { title: "Host", value: ({ host }) => host },
      { title: "Process", value: ({ pids }) => pids.join(", ") },
      {
        title: "End",
        value: ending,
        cell: (rank) => h(rank.error || rank.ended === false ? "span.error" : "span", ending(rank)),
      },
      countColumn("Compiles", "compiles"),
      countColumn("Graphs", "graphs"),
      run.hasOrder && countColumn("Executions", "executions"),
      {
        title: "Files",
        value: ({ files }) => files.join(" "),
        cell: ({ files }) => files.map((file) => h("div.path.muted", { title: file }, baseName(file))),
      },
    ],
  }).element;
}
