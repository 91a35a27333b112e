// What is said about an execution, a compile or a step.

import { swatch } from "../core/badges.js";
import { present } from "../core/collections.js";
import { h } from "../core/dom.js";
import { capitalised, formatDuration, formatMoment, formatNumber, formatPlace, formatShare } from "../core/format.js";
import { run } from "../core/run.js";
import { shareLegend } from "../core/shares.js";

/**
 * @import { StepShares } from "../core/payload.js"
 * @import { CompileSpan, Lane } from "./lane.js"
 * @import { LaneSteps } from "./lane_steps.js"
 */

/**
 * Such as "step 5 · execution 23 · at 4.120 s · took 1.3 ms".
 * @param {Lane} lane
 * @param {number} index
 */
export function executionFacts(lane, index) {
  const [time, outcome] = [lane.timeOf(index), lane.outcomeAt(index)];
  const verb = lane.graphAt(index).launch ? "launch took" : "took";
  return present([
    lane.steps?.nameOfExecution(index),
    `execution ${formatNumber(index)}`,
    time && `at ${formatMoment(time.start, 1e3)}`,
    time?.duration != null && `${verb} ${formatDuration(time.duration)}`,
    outcome === "open" && `never returned${time ? ` (open for ${formatDuration(time.end - time.start)})` : ""}`,
    outcome === "raised" && "raised",
  ]).join(" · ");
}

/**
 * @param {Lane} lane
 * @param {number} index
 */
export function executionTip(lane, index) {
  const graph = lane.graphAt(index);
  const thread = lane.timeOf(index)?.thread ?? -1;
  const identity = [
    `rank ${lane.rank.number}`,
    graph.name,
    graph.id,
    formatPlace(graph),
    thread >= 0 && `thread ${thread}`,
  ];
  const spot = run.spots.find((each) => each.rank === lane.rank.number && each.index === index);
  return [
    h("div", swatch(graph), h("b", graph.label), ` · ${graph.kind}`),
    h("div", executionFacts(lane, index)),
    h("div.muted", present(identity).join(" · ")),
    spot && h(`div.${spot.severity}`, `Finding: ${spot.kind}`),
  ];
}

/** @param {CompileSpan} span */
export function compileTip({ name, start, end, compile }) {
  const facts = [compile.id, compile.status, compile.cache && `cache ${compile.cache}`, formatDuration(end - start)];
  return [h("div", `${name} `, h("b", compile.label)), h("div.muted", present(facts).join(" · "))];
}

/**
 * @param {StepShares} shares
 * @returns {{ name: string, amount: number, tone: "in-graphs" | "between" | "compiling" }[]}
 */
export const namedShares = ({ graphs, between, compiling }) => [
  { name: "in graphs", amount: graphs, tone: "in-graphs" },
  { name: "between graphs", amount: between, tone: "between" },
  { name: "compiling", amount: compiling, tone: "compiling" },
];

/**
 * @param {LaneSteps} steps
 * @param {number} row
 */
export function stepTip(steps, row) {
  if (!steps.times) return null;
  const shares = namedShares(steps.times.shares(row)).filter(({ amount }) => amount > 0);
  return [
    h("div", h("b", capitalised(steps.nameOfRow(row))), ` ${formatDuration(steps.times.duration(row))}`),
    shareLegend(shares, formatDuration),
  ];
}

/**
 * Where the time of all of a rank's steps went.
 * @param {Lane} lane
 */
export function allStepsLegend({ rank }) {
  const shares = rank.steps?.shares;
  if (!shares) return null;
  const total = shares.graphs + shares.between + shares.compiling;
  return shareLegend(namedShares(shares), (amount) =>
    amount ? `${formatDuration(amount)} (${formatShare(amount, total)})` : "none",
  );
}
