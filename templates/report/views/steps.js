// The Steps view: the usual step once, the steps that differ, and where the time went.

import { graphTitle } from "../core/badges.js";
import { card } from "../core/cards.js";
import { present } from "../core/collections.js";
import { fill, h } from "../core/dom.js";
import { capitalised, formatCount, formatNumber } from "../core/format.js";
import { rankMenu, routeLink } from "../core/links.js";
import { go, routeRank, stepRoute } from "../core/route.js";
import { run } from "../core/run.js";
import { heatMap } from "../timeline/heat_map.js";
import { loadLane } from "../timeline/load_lane.js";
import { sequenceChips } from "../timeline/step_sequence.js";
import { stepBreakdown, usualStepGutter } from "../timeline/usual_step.js";
import { stepTimesCard } from "./step_table.js";

/**
 * @import { StepPattern, StepSummary, Surplus } from "../core/payload.js"
 * @import { Rank } from "../core/rank.js"
 */

/** @type {import("../core/slot.js").View} */
export const stepsView = {
  title: "Steps",
  applies: () => run.hasSteps,
  key: routeRank,
  async render(box) {
    const lane = await loadLane(routeRank());
    const { rank } = lane;
    const { steps } = rank;
    const origin = h("span.muted", steps && stepOrigin(steps));
    const heading = h("div.toolbar", h("h2", "The usual step"), origin, h("span.spacer"), rankMenu(rank.number));
    if (!steps) return void fill(box, card(null, heading, h("p.empty", "No steps were found on this rank.")));
    const others = steps.others.map((pattern) => patternRow(rank, pattern, false));
    const [time, heat] = [steps.time ?? run.usualStep, await heatMap(go)];
    const breakdown = time && h("div.timeline-row", usualStepGutter(time), stepBreakdown(time));
    fill(
      box,
      card(null, heading, breakdown, steps.usual && patternRow(rank, steps.usual, true), heat?.element),
      card("Steps that differ", others, otherPatternsNote(steps)),
      stepTimesCard(lane),
    );
    return () => heat?.followRoute();
  },
};

const ORIGINS = {
  "step()": "Steps are marked by graphtrace.step()",
  optimizer: "Each step ends with the optimizer's",
  loader: "Each step begins with a loader's fetch",
  order: "Steps are inferred from the repeating order",
};

/** @param {StepSummary} steps */
function stepOrigin({ source, warmUp }) {
  const origin = ORIGINS[source];
  return warmUp ? `${origin}; ${formatCount(warmUp, "execution")} came before the first.` : `${origin}.`;
}

/** @param {StepSummary} steps */
function otherPatternsNote({ others, morePatterns }) {
  if (!others.length) return h("p.empty", "Every step runs the same functions in the same order.");
  return (
    morePatterns > 0 &&
    h("p.footnote", `${formatCount(morePatterns, "more kind")} of step; --steps A:B shows those of any part.`)
  );
}

/** @type {(rank: Rank, pattern: StepPattern, usual: boolean) => HTMLElement} */
function patternRow(rank, pattern, usual) {
  const { count, calls, example, sequence, cut } = pattern;
  const steps = `${count === 1 ? "Step" : "Steps"} ${pattern.steps}`;
  const where = count ? routeLink("a", stepRoute(rank.number, example), steps) : "None of these steps";
  return h(
    "div.pattern",
    h(
      "div",
      where,
      h("div.muted", `${formatCount(calls, "execution")}${count > 1 ? ` × ${formatNumber(count)}` : ""}`),
    ),
    h(
      "div",
      h("div.chips", sequenceChips(rank, sequence, usual && !run.usualStep), cut && "…"),
      !usual && h("p.muted", difference(rank, pattern)),
    ),
  );
}

/** @type {(rank: Rank, pattern: StepPattern) => string} */
function difference(rank, { calls, adds, lacks }) {
  if (!calls) return "No graph ran";
  /** @param {Surplus[]} graphs */
  const names = (graphs) =>
    graphs.map(({ graph, times }) => graphTitle(rank.graphs[graph]) + (times > 1 ? ` × ${times}` : "")).join(", ");
  const changes = present([adds.length && `adds ${names(adds)}`, lacks.length && `lacks ${names(lacks)}`]);
  return capitalised(changes.join("; ") || "the usual graphs in another order");
}
