// Inflates a rank's lane. Ranks that ran the same order share its columns.

import { readColumns } from "../core/blobs.js";
import { memoised } from "../core/collections.js";
import { runningSum } from "../core/numbers.js";
import { loadRank } from "../core/rank.js";
import { Lane } from "./lane.js";
import { LaneSteps } from "./lane_steps.js";
import { StepTimes } from "./step_times.js";

/** @import { LaneData } from "../core/payload.js" */

const readOrder = memoised(async (/** @type {string} */ name) => {
  const [graphs, outcomes] = await readColumns(name);
  return { graphs: Uint32Array.from(graphs), outcomes: Uint8Array.from(outcomes) };
});

const readSums = memoised(async (/** @type {string} */ name) => (await readColumns(name)).map(runningSum));

/** @param {LaneData} lane */
async function readSteps({ steps, offset, tick }) {
  if (!steps) return null;
  const [[bounds], [changes, numbers], columns] = await Promise.all([
    readSums(steps.bounds),
    readSums(steps.numbers),
    steps.times && readColumns(steps.times.columns),
  ]);
  const times = steps.times && columns && new StepTimes(steps.times, columns, tick);
  return new LaneSteps(steps, offset, { bounds, changes, numbers }, times);
}

/** @type {(number: number) => Promise<Lane>} */
export const loadLane = memoised(async (number) => {
  const rank = await loadRank(number);
  const { order, times } = rank.lane;
  return new Lane(
    rank,
    ...(await Promise.all([readOrder(order), times && readColumns(times.columns), readSteps(rank.lane)])),
  );
});
