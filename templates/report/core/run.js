// The facts about the run that every view needs.

import { readJson } from "./blobs.js";

/** @import { JsonBlob, RankEntry, RunData } from "./payload.js" */

/**
 * Set before any view renders.
 * @type {RunData}
 */
export let run;

/** @type {Map<number | null, RankEntry>} */
const entries = new Map();

export async function loadRun() {
  run = await readJson(/** @type {JsonBlob<RunData>} */ ("run"));
  for (const entry of run.ranks) entries.set(entry.number, entry);
}

/** @param {number | null} number */
export const knownRank = (number) => entries.get(number)?.number ?? null;

/**
 * Of a very large run, the groups and the heat map cover more ranks than the report holds.
 * @param {number} number
 */
export const isHeld = (number) => entries.has(number);

/** @param {number} number */
export function rankEntry(number) {
  const entry = entries.get(number);
  if (!entry) throw new Error(`rank ${number} is not in this report`);
  return entry;
}

/** The finding that the report opens on: the first about the run itself, as against its compiles. */
export const openingSpot = () => run.spots.find(({ atRunTime }) => atRunTime);
