// Measured times in a table. Each source of times has a column, so that no figure stands without its origin.

import { notice } from "./cards.js";
import { h } from "./dom.js";
import { capitalised } from "./format.js";
import { run } from "./run.js";

/**
 * @import { TimeData } from "./payload.js"
 * @import { Column } from "./table.js"
 */

/** @type {<Row>(rows: Row[], timesOf: (row: Row) => TimeData[]) => string[]} */
export function timeSources(rows, timesOf) {
  // A row lists its most telling source first, which a row that lacks it cannot show.
  const fullestFirst = rows.map(timesOf).sort((one, other) => other.length - one.length);
  return [...new Set(fullestFirst.flat().map(({ source }) => source))];
}

/** @type {<Row>(source: string, timesOf: (row: Row) => TimeData[]) => Column<Row>} */
export function timeColumn(source, timesOf) {
  /** @param {TimeData[]} times */
  const own = (times) => times.find((time) => time.source === source);
  return {
    title: capitalised(source),
    hint: "The median of one call. For a benchmark, ± the interquartile range",
    numeric: true,
    wraps: true,
    value: (row) => own(timesOf(row))?.ns,
    cell: (row) => timeCell(own(timesOf(row))),
  };
}

/** @type {<Row>(rows: Row[], timesOf: (row: Row) => TimeData[]) => Column<Row>[]} */
export const timeColumns = (rows, timesOf) => timeSources(rows, timesOf).map((source) => timeColumn(source, timesOf));

/** @param {TimeData | undefined} time */
function timeCell(time) {
  if (!time) return null;
  const [figure, ...remarks] = time.summary.split(", ");
  return h(
    "span",
    { title: time.lines.join("\n") || null },
    h("span.nowrap", figure, remarks.length > 0 && ","),
    remarks.length > 0 && [" ", h("small.muted", remarks.join(", "))],
  );
}

/** For the --bench files of which no result is shown. */
export const benchNotices = () => run.benchWarnings.map((warning) => notice(warning));
