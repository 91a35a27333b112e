// One collective on all its members, as the analysis has matched them, and where its wait leads.

import { readColumns, readJson } from "../core/blobs.js";
import { memoised } from "../core/collections.js";
import { firstIndex, runningSum } from "../core/numbers.js";
import { NO_SELECTION, eventRoute } from "../core/route.js";
import { knownRank, run } from "../core/run.js";
import { OUTCOMES } from "./lane_events.js";
import { lastPlaceRoute } from "./lane_routes.js";
import { loadLane } from "./load_lane.js";

/**
 * @import { CallVersion } from "../core/payload.js"
 * @import { RouteChanges } from "../core/route.js"
 * @import { LaneEvent } from "./lane_events.js"
 */

/**
 * `row` is in its timeline, or a key of ABSENCES. `entered` counts from the first member.
 * @typedef {{ rank: number, row: number, entered: number, duration: number | null, outcome: string }} Member
 * @typedef {{ group: string, members: Member[], versions: CallVersion[] }} SharedCall No members if they were left out.
 */

export const NOT_ENTERED = -1;
/** @type {Record<number, string>} */
export const ABSENCES = {
  [NOT_ENTERED]: "never entered it",
  [-2]: "entered it, but that event is not in the trace",
  [-3]: "not known, since the trace lacks that part",
};

const readBlock = memoised(async (/** @type {string} */ name) => {
  const [numbers, rows, ...rest] = await readColumns(name);
  return [runningSum(numbers), runningSum(rows), ...rest];
});

/** @type {(event: LaneEvent) => Promise<SharedCall | null>} */
export async function readCall({ site, number }) {
  const position = site.collective?.table ?? null;
  if (position === null || number === null || !run.callTables) return null;
  const { group, members, blocks, mismatches } = (await readJson(run.callTables))[position];
  const call = { group, members: [], versions: mismatches.filter((version) => version.number === number) };
  const block = blocks.find(({ first, last }) => first <= number && number <= last);
  if (!block) return call;
  const [numbers, rows, entered, durations, outcomes] = await readBlock(block.columns);
  const first = firstIndex(numbers.length, (cell) => numbers[cell] >= number);
  if (numbers[first] !== number) return call;
  /** @type {(rank: number, column: number) => Member} */
  const member = (rank, column) => ({
    rank,
    row: rows[first + column],
    entered: 1000 * entered[first + column],
    duration: durations[first + column] < 0 ? null : 1000 * durations[first + column],
    outcome: OUTCOMES[outcomes[first + column]],
  });
  return { ...call, members: members.map(member) };
}

/**
 * To the call of the member that came last, or to where one that never came stands instead.
 * @type {(event: LaneEvent) => Promise<RouteChanges | null>}
 */
export async function awaitedRoute(event) {
  const rank = knownRank(event.unmet?.absent ?? event.wait?.rank ?? null);
  if (rank === null) return null;
  if (event.unmet) return lastPlaceRoute(await loadLane(rank));
  const member = (await readCall(event))?.members.find((each) => each.rank === rank);
  return member ? eventRoute(rank, member.row) : { ...NO_SELECTION, rank };
}
