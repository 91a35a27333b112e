// The graphs of a step, as a row of chips.

import { LAUNCH_HINT, graphChip } from "../core/badges.js";
import { present } from "../core/collections.js";
import { h } from "../core/dom.js";
import { formatCount, formatDuration, formatNumber } from "../core/format.js";
import { routeLink } from "../core/links.js";

/**
 * @import { Repeat } from "../core/payload.js"
 * @import { Rank } from "../core/rank.js"
 */

const MOST_CHIPS_IN_A_ROW = 12;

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

/**
 * The first row of the timeline.
 * @param {Rank} rank
 */
export function usualStepRow(rank) {
  const { steps } = rank;
  if (!steps?.usual) return null;
  const { sequence, count, cut } = steps.usual;
  const differing = steps.count - count;
  /** @param {string} text */
  const toSteps = (text) => routeLink("a", { view: "steps" }, text);
  return h(
    "div.timeline-row",
    h(
      "div.gutter",
      "Usual step",
      h("small", present([`× ${formatNumber(count)}`, formatDuration(steps.median)]).join(" · ")),
    ),
    h(
      "div.chips",
      sequenceChips(rank, sequence.slice(0, MOST_CHIPS_IN_A_ROW), true),
      (cut || sequence.length > MOST_CHIPS_IN_A_ROW) && toSteps("and more"),
      differing > 0 && toSteps(`${formatCount(differing, "step")} ${differing === 1 ? "differs" : "differ"}`),
    ),
  );
}
