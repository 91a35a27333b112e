// Inflates a rank's lane. Ranks that ran the same order share its columns.

import { readColumns, readJson } from "../core/blobs.js";
import { memoised } from "../core/collections.js";
import { runningSum } from "../core/numbers.js";
import { loadRank } from "../core/rank.js";
import { DeviceTimes } from "./device_times.js";
import { Lane } from "./lane.js";
import { LaneEvents } from "./lane_events.js";
import { LaneSteps } from "./lane_steps.js";
import { OrderColumns } from "./order_columns.js";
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
  const [[bounds, orderColumns], [changes, numbers], columns] = await Promise.all([
    readSums(steps.bounds),
    readSums(steps.numbers),
    steps.times && readColumns(steps.times.columns),
  ]);
  const times = steps.times && columns && new StepTimes(steps.times, columns, tick);
  return new LaneSteps(steps, offset, { bounds, columns: orderColumns, changes, numbers }, times);
}

/** @param {LaneData} lane */
async function readEvents({ events, lastSeen }) {
  if (!events) return null;
  const [sites, columns] = await Promise.all([readJson(events.sites), readColumns(events.columns)]);
  return new LaneEvents(events, sites, columns, lastSeen ?? 0);
}

/** @param {LaneData} lane */
const readOrderColumns = async ({ shifts }) => new OrderColumns(...(shifts ? await readSums(shifts) : []));

/** @param {LaneData} lane */
const readDeviceTimes = async ({ device, offset }) =>
  device && new DeviceTimes(device, await readColumns(device.columns), offset);

/** @type {(number: number) => Promise<Lane>} */
export const loadLane = memoised(async (number) => {
  const rank = await loadRank(number);
  const { lane } = rank;
  const times = lane.times && readColumns(lane.times.columns);
  const parts = await Promise.all([
    readOrder(lane.order),
    readOrderColumns(lane),
    times,
    readSteps(lane),
    readEvents(lane),
    readDeviceTimes(lane),
  ]);
  return new Lane(rank, ...parts);
});
