// The column that says on which ranks a row was seen.

import { h } from "../core/dom.js";
import { formatRanges } from "../core/format.js";
import { run } from "../core/run.js";

/** @type {import("../core/table.js").Column<{ ranks: number[] }>} */
export const ranksColumn = {
  title: "Ranks",
  value: ({ ranks }) => ranks.length,
  cell: ({ ranks }) => (ranks.length === run.ranks.length ? h("span.muted", "all") : formatRanges(ranks)),
};
