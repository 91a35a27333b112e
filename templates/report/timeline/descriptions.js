// What is said about an execution, a compile or a step.

import { swatch } from "../core/badges.js";
import { present } from "../core/collections.js";
import { h } from "../core/dom.js";
import { capitalised, formatDuration, formatMoment, formatNumber, formatPlace } from "../core/format.js";
import { run } from "../core/run.js";
import { shareLegend } from "../core/shares.js";

/**
 * @import { Child } from "../core/dom.js"
 * @import { Target } from "../core/payload.js"
 * @import { CompileSpan, Lane } from "./lane.js"
 * @import { LaneSteps } from "./lane_steps.js"
 * @import { StepPart, StepTimes } from "./step_times.js"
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
    kernelFact(lane, index),
    outcome === "open" && `never returned${time ? ` (open for ${formatDuration(time.end - time.start)})` : ""}`,
    outcome === "raised" && "raised",
  ]).join(" · ");
}

/**
 * Its own time, or else that of the calls that were profiled.
 * @type {(lane: Lane, index: number) => string | false}
 */
function kernelFact(lane, index) {
  const [own, usual] = [lane.device?.sumOf(index) ?? null, lane.graphAt(index).deviceMedian];
  if (own !== null) return `kernels took ${formatDuration(own)}`;
  return usual !== null && `kernels usually take ${formatDuration(usual)}`;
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
  return [
    h("div", swatch(graph), h("b", graph.label), ` · ${graph.kind}`),
    h("div", executionFacts(lane, index)),
    h("div.muted", present(identity).join(" · ")),
    findingLine(lane, (target) => target.at === index),
  ];
}

/**
 * The kind of the first finding that points at this.
 * @type {(lane: Lane, isIt: (target: Target) => boolean) => HTMLElement | undefined}
 */
export function findingLine(lane, isIt) {
  const spot = run.spots.find(({ rank, target }) => rank === lane.rank.number && isIt(target));
  return spot && h(`div.${spot.severity}`, `Finding: ${spot.kind}`);
}

/** @type {(lane: Lane, index: number) => Child} */
export const skipTip = (lane, index) => [
  h("div", h("b", "Not run"), " here, unlike on other ranks"),
  h("div.muted", `rank ${lane.rank.number} · before execution ${formatNumber(index)}`),
  findingLine(lane, (target) => target.skip === index),
];

/** @type {(lane: Lane, span: CompileSpan) => Child} */
export function compileTip(lane, { name, start, end, compile }) {
  const cache = compile.cache && `cache ${compile.cache}`;
  const facts = [`rank ${lane.rank.number}`, compile.id, compile.status, cache, formatDuration(end - start)];
  return [
    h("div", `${name} `, h("b", compile.label)),
    h("div.muted", present(facts).join(" · ")),
    findingLine(lane, (target) => target.compile === compile.index),
  ];
}

/** @type {Partial<Record<StepPart, string>>} */
const PART_NAMES = { "in-graphs": "in graphs", stalled: "standing still" };

/** @type {(times: StepTimes, part: StepPart) => string} */
export function partName({ parts }, part) {
  const byEvents = parts.some((each) => ["loading", "optimizer", "waiting"].includes(each));
  return part === "between" ? (byEvents ? "other" : "between graphs") : (PART_NAMES[part] ?? part);
}

/** @type {(times: StepTimes, row: number) => { name: string, amount: number, tone: StepPart }[]} */
export const stepShares = (times, row) =>
  times.parts.map((tone) => ({ name: partName(times, tone), amount: times.spent(row, tone), tone }));

/** @param {StepTimes} times */
export const partsLegend = (times) => shareLegend(stepShares(times, 0));

/**
 * @param {LaneSteps} steps
 * @param {number} row
 */
export function stepTip(steps, row) {
  if (!steps.times) return null;
  const shares = stepShares(steps.times, row).filter(({ amount }) => amount > 0);
  const length = `${formatDuration(steps.times.duration(row))}${steps.isUnfinished(row) ? ", unfinished" : ""}`;
  return [h("div", h("b", capitalised(steps.nameOfRow(row))), ` ${length}`), shareLegend(shares, formatDuration)];
}
