// Where a track has more bars than pixels, it is cut into columns. A column is as high as the share of its length
// that the bars cover, and is split by their colours.

import { lastOf } from "../core/collections.js";
import { firstIndex, runningSum } from "../core/numbers.js";
import { SERIES_COUNT } from "../core/palette.js";

/**
 * @import { Lane } from "./lane.js"
 * @import { Track } from "./tracks.js"
 */

/**
 * Colour n lies between levels n and n + 1. `wideBar` reaches into the column, and is wide enough to draw as itself.
 * @typedef {{ levels: Uint8Array, wideBar: number | null }} TrackColumn
 */

const SAMPLES_A_COLUMN = 120;
const MOST_KEPT_COLUMNS = 2000;

/** @type {WeakMap<Track, { span: number, known: Map<number, TrackColumn> }>} */
const kept = new WeakMap();

/**
 * Columns `first` to `end`, each `span` long on the axis and at most `height` pixels high.
 * @param {Lane} lane
 * @param {Track} track
 * @param {{ span: number, first: number, end: number, height: number }} wanted
 */
export function trackColumns(lane, track, { span, first, end, height }) {
  let cache = kept.get(track);
  if (cache?.span !== span || cache.known.size > MOST_KEPT_COLUMNS)
    kept.set(track, (cache = { span, known: new Map() }));
  const columns = [];
  for (let number = first; columns.length < end - first; number++) {
    let column = cache.known.get(number);
    if (!column) cache.known.set(number, (column = trackColumn(lane, track, number * span, span, height)));
    columns.push(column);
  }
  return columns;
}

/** @type {(lane: Lane, track: Track, position: number, span: number, height: number) => TrackColumn} */
function trackColumn(lane, track, position, span, height) {
  const [before, after] = [cutTrack(track, position), cutTrack(track, position + span)];
  const share = Math.min(1, (after.covered - before.covered) / span);
  const levels = new Uint8Array(SERIES_COUNT + 1);
  if (after.bars > before.bars || share > 0.01) {
    const weights = runningSum(colourWeights(lane, track, Math.min(before.bars, after.bars - 1), after.bars));
    const top = Math.max(3, height * share);
    weights.forEach((weight, colour) => (levels[colour + 1] = Math.round((top * weight) / lastOf(weights))));
  }
  const last = before.bars - 1;
  return { levels, wideBar: before.inside && track.end(last) - track.start(last) > 2 * span ? last : null };
}

/**
 * How many bars start before `position`, how much they cover up to there, and whether the last goes on.
 * @param {Track} track
 * @param {number} position
 */
export function cutTrack(track, position) {
  const bars = firstIndex(track.length, (bar) => track.start(bar) >= position);
  const over = bars ? Math.max(0, track.end(bars - 1) - position) : 0;
  return { bars, covered: track.covered(bars) - over, inside: over > 0 };
}

/** @type {(lane: Lane, track: Track, first: number, end: number) => Float64Array} */
function colourWeights(lane, track, first, end) {
  const weights = new Float64Array(SERIES_COUNT);
  const count = Math.min(end - first, SAMPLES_A_COLUMN);
  for (let sample = 0; sample < count; sample++) {
    // The golden ratio spreads the samples so that they cannot fall in step with a repeating order.
    const bar = first + (count < SAMPLES_A_COLUMN ? sample : Math.floor(((sample * 0.618034) % 1) * (end - first)));
    weights[lane.graphAt(track.index(bar)).colour] += track.end(bar) - track.start(bar) || 1;
  }
  return weights;
}
