// Each step's time, and where it went.

import { card } from "../core/cards.js";
import { h } from "../core/dom.js";
import { capitalised, formatDuration, formatNumber, formatShare } from "../core/format.js";
import { go, stepRoute } from "../core/route.js";
import { shareBar } from "../core/shares.js";
import { DataTable } from "../core/table.js";
import { partName, partsLegend, stepShares } from "../timeline/descriptions.js";

/**
 * @import { Column } from "../core/table.js"
 * @import { Lane } from "../timeline/lane.js"
 * @import { StepPart } from "../timeline/step_times.js"
 */

/** @param {Lane} lane */
export function stepTimesCard(lane) {
  const { steps } = lane;
  const times = steps?.times;
  if (!steps || !times) return null;
  /** @param {number} row */
  const executions = (row) =>
    steps.executions(steps.stepOfRow(row + 1) - 1).to - steps.executions(steps.stepOfRow(row)).from;
  const launches = lane.graphs.some((graph) => graph.launch);

  /** @type {(part: StepPart) => Column<number>} */
  const partColumn = (part) => ({
    title: launches && part === "in-graphs" ? "Launching graphs" : capitalised(partName(times, part)),
    numeric: true,
    value: (row) => times.spent(row, part),
    cell(row) {
      const amount = times.spent(row, part);
      return amount > 0 && [formatDuration(amount), h("span.share", formatShare(amount, times.duration(row)))];
    },
  });

  const table = new DataTable({
    name: "steps",
    tools: [h("h2", "Step times"), h("span.spacer"), partsLegend(times)],
    rows: Array.from({ length: times.length }, (_, row) => row),
    onSelect: (row) => go(stepRoute(lane.rank.number, steps.stepOfRow(row))),
    columns: [
      {
        title: "Step",
        value: (row) => row,
        cell: (row) => [steps.nameOfRow(row), steps.isUnfinished(row) && [" ", h("span.badge", "unfinished")]],
      },
      { title: "Executions", numeric: true, value: executions, cell: (row) => formatNumber(executions(row)) },
      {
        title: "Time",
        numeric: true,
        value: (row) => times.duration(row),
        cell: (row) => formatDuration(times.duration(row)),
      },
      ...times.parts.map(partColumn),
      {
        title: "Shares",
        value: (row) => times.spent(row, "in-graphs") / times.duration(row),
        cell: (row) => shareBar(stepShares(times, row)),
      },
    ],
  });
  return card(null, table.element);
}
