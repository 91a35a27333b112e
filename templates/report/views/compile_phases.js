// The phases of compiles, each in one colour for all of a rank's compiles.

import { SERIES_COUNT } from "../core/palette.js";

/**
 * @import { Phase } from "../core/payload.js"
 * @import { Rank } from "../core/rank.js"
 * @import { Share } from "../core/shares.js"
 */

/** @param {Rank} rank */
export const phaseNames = (rank) => [...new Set(rank.compiles.flatMap(({ phases }) => phases.map(({ name }) => name)))];

/** @type {(phases: Phase[], names: string[]) => Share[]} */
export const phaseShares = (phases, names) =>
  phases.map(({ name, duration }) => ({ name, amount: duration, tone: `phase-${names.indexOf(name) % SERIES_COUNT}` }));
