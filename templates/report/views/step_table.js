// Each step's time in graphs, between graphs and compiling.

import { card } from "../core/cards.js";
import { h } from "../core/dom.js";
import { formatDuration, formatNumber, formatShare } from "../core/format.js";
import { go, stepRoute } from "../core/route.js";
import { shareBar } from "../core/shares.js";
import { DataTable } from "../core/table.js";
import { allStepsLegend, namedShares } from "../timeline/descriptions.js";

/**
 * @import { StepShares } from "../core/payload.js"
 * @import { Column } from "../core/table.js"
 * @import { Lane } from "../timeline/lane.js"
 */

/** @param {Lane} lane */
export function stepTimesCard(lane) {
  const { steps } = lane;
  const times = steps?.times;
  if (!steps || !times) return null;
  /** @param {number} row */
  const executions = (row) =>
    steps.interval(steps.stepOfRow(row + 1) - 1, "order").to - steps.interval(steps.stepOfRow(row), "order").from;

  /** @type {(title: string, part: keyof StepShares) => Column<number>} */
  const shareColumn = (title, part) => ({
    title,
    numeric: true,
    value: (row) => times.shares(row)[part],
    cell(row) {
      const amount = times.shares(row)[part];
      return amount > 0 && [formatDuration(amount), h("span.share", formatShare(amount, times.duration(row)))];
    },
  });

  const table = new DataTable({
    tools: [h("h2", "Step times"), h("span.spacer"), allStepsLegend(lane)],
    rows: Array.from({ length: times.length }, (_, row) => row),
    onSelect: (row) => go(stepRoute(lane.rank.number, steps.stepOfRow(row))),
    columns: [
      { title: "Step", value: (row) => row, cell: (row) => steps.nameOfRow(row) },
      { title: "Executions", numeric: true, value: executions, cell: (row) => formatNumber(executions(row)) },
      {
        title: "Time",
        numeric: true,
        value: (row) => times.duration(row),
        cell: (row) => formatDuration(times.duration(row)),
      },
      shareColumn(lane.graphs.some((graph) => graph.launch) ? "Launching graphs" : "In graphs", "graphs"),
      shareColumn("Between graphs", "between"),
      shareColumn("Compiling", "compiling"),
      {
        title: "Shares",
        value: (row) => times.shares(row).graphs / times.duration(row),
        cell: (row) => shareBar(namedShares(times.shares(row))),
      },
    ],
  });
  return card(null, table.element);
}
