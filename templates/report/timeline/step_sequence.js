// The graphs of a step, as a row of chips.

import { LAUNCH_HINT, graphChip } from "../core/badges.js";
import { h } from "../core/dom.js";
import { formatDuration, formatNumber } from "../core/format.js";

/**
 * @import { Repeat } from "../core/payload.js"
 * @import { Rank } from "../core/rank.js"
 */

/** @type {(rank: Rank, sequence: (number | Repeat)[], timed: boolean) => HTMLElement[]} */
export function sequenceChips(rank, sequence, timed) {
  return sequence.map((item) => {
    if (typeof item !== "number") {
      return h("span.repeat", sequenceChips(rank, item.sequence, timed), h("b", `× ${formatNumber(item.times)}`));
    }
    const graph = rank.graphs[item];
    const title = graph.launch ? LAUNCH_HINT : "Median";
    return graphChip(
      rank.number,
      graph,
      timed && graph.median !== null && h("span.muted", { title }, formatDuration(graph.median)),
    );
  });
}
