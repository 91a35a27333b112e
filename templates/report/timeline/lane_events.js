// One rank's events that are no executions: fetches, optimizer steps, pauses of the collector, spans and collectives.

import { firstIndex, runningSum } from "../core/numbers.js";
import { flatTrack } from "./tracks.js";

/**
 * @import { EventsData, SiteData, UnmetCall } from "../core/payload.js"
 * @import { BandName } from "./geometry.js"
 * @import { Track } from "./tracks.js"
 */

/**
 * @typedef {object} LaneEvent
 * @property {number} row In the rank's timeline.
 * @property {SiteData} site
 * @property {number} start
 * @property {number} end That of the rank, if the event lasted to there.
 * @property {boolean} hasEnd
 * @property {(typeof OUTCOMES)[number]} outcome
 * @property {number | null} number
 * @property {string | null} step Such as "after step 6".
 * @property {{ rank: number, until: number } | null} wait For the member that entered last.
 * @property {UnmetCall | undefined} unmet
 */

export const OUTCOMES = /** @type {const} */ (["open", "returned", "raised", "unknown"]);
export const BANDS = /** @type {const} */ (["spans", "work", "calls"]);

const LASTS_TO_THE_END = -1;

/** @type {(site: SiteData) => BandName} */
export const bandOf = ({ kind }) =>
  kind === "collective" ? "calls" : ["loader", "optimizer", "gc"].includes(kind) ? "work" : "spans";

export class LaneEvents {
  #columns;
  #sites;
  #tick;
  #unmet;

  /**
   * @param {EventsData} data
   * @param {SiteData[]} sites
   * @param {Float64Array[]} columns
   * @param {number} lastSeen
   */
  constructor({ start, tick, unmet, leftOut }, sites, columns, lastSeen) {
    const [rows, starts, places, site, lengths, outcomes, numbers, awaited, waited] = columns;
    const latest = new Float64Array(sites.length);
    site.forEach((each, at) => (numbers[at] = latest[each] += numbers[at]));
    this.rows = runningSum(rows);
    this.starts = runningSum(starts).map((ticks) => start + ticks * tick);
    this.ends = this.starts.map((from, at) =>
      Math.max(from, lengths[at] === LASTS_TO_THE_END ? lastSeen : from + lengths[at] * tick),
    );
    this.length = rows.length;
    this.leftOut = leftOut;
    this.#columns = { places: runningSum(places), site, lengths, outcomes, numbers, awaited, waited };
    this.#sites = sites;
    this.#tick = tick;
    this.#unmet = new Map(unmet.map((call) => [call.row, call]));
    const bands = sites.map(bandOf);
    /** @param {BandName} band */
    const trackOf = (band) => flatTrack(this, (at) => bands[site[at]] === band);
    /** @type {Record<BandName, Track>} Their indexes are positions among these events. */
    this.tracks = { spans: trackOf("spans"), work: trackOf("work"), calls: trackOf("calls") };
  }

  /**
   * @param {number} position
   * @returns {LaneEvent}
   */
  at(position) {
    const { places, site, lengths, outcomes, numbers, awaited, waited } = this.#columns;
    const [row, start, place] = [this.rows[position], this.starts[position], places[position]];
    return {
      row,
      site: this.#sites[site[position]],
      start,
      end: this.ends[position],
      hasEnd: lengths[position] >= 0,
      outcome: OUTCOMES[outcomes[position]],
      number: numbers[position] < 0 ? null : numbers[position],
      step: place < 0 ? null : `${place % 2 ? "after " : ""}step ${Math.floor(place / 2)}`,
      wait: awaited[position] ? { rank: awaited[position] - 1, until: start + waited[position] * this.#tick } : null,
      unmet: this.#unmet.get(row),
    };
  }

  /**
   * The position of this row of the timeline, or of the next that is here.
   * @param {number} row
   */
  positionFrom(row) {
    return firstIndex(this.length, (at) => this.rows[at] >= row);
  }

  /** @param {number} time */
  positionAt(time) {
    return firstIndex(this.length, (at) => this.starts[at] >= time);
  }

  /**
   * Null if that row is an execution, or was left out.
   * @param {number} row
   */
  ofRow(row) {
    const position = this.positionFrom(row);
    return this.rows[position] === row ? this.at(position) : null;
  }
}

/**
 * Whether these are the calls of two members of one collective.
 * @type {(one: LaneEvent, other: LaneEvent) => boolean}
 */
export function goTogether(one, other) {
  const table = one.site.collective?.table ?? null;
  return table !== null && table === other.site.collective?.table && one.number !== null && one.number === other.number;
}
