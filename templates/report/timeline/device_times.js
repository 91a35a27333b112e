// When the kernels of a lane's executions ran, as far as a profile tells, and the band that shows it.

import { graphTitle } from "../core/badges.js";
import { formatDuration } from "../core/format.js";
import { firstIndex, runningSum } from "../core/numbers.js";
import { paintBox } from "../core/paint.js";
import { INK_ON_SERIES } from "./paint_track.js";
import { barsBetween, flatTrack } from "./tracks.js";

/**
 * @import { DeviceTimesData } from "../core/payload.js"
 * @import { Selected } from "./paint_track.js"
 * @import { Strip } from "./strip.js"
 * @import { Track } from "./tracks.js"
 */

export class DeviceTimes {
  /** @type {Map<number, number>} */
  #sums;

  /**
   * @param {DeviceTimesData} data
   * @param {Float64Array[]} columns
   * @param {number} offset The index of the lane's first execution.
   */
  constructor({ start }, [indexSteps, startSteps, lengths, sums], offset) {
    const indexes = runningSum(indexSteps).map((index) => offset + index);
    const starts = runningSum(startSteps).map((time) => start + time);
    this.#sums = new Map(Array.from(indexes, (index, row) => [index, sums[row]]));
    // On several streams, a later call's kernels can run first.
    const rows = [...indexes.keys()].sort((one, other) => starts[one] - starts[other]);
    const bars = { starts: rows.map((row) => starts[row]), ends: rows.map((row) => starts[row] + lengths[row]) };
    const track = flatTrack(bars, () => true);
    /** @type {Track} From each execution's first kernel to its last. */
    this.track = { ...track, index: (bar) => indexes[rows[track.index(bar)]] };
  }

  /**
   * The sum of an execution's kernels, if it was profiled.
   * @param {number} index
   */
  sumOf(index) {
    return this.#sums.get(index) ?? null;
  }
}

/** @type {(strip: Strip, device: DeviceTimes, selected: Selected) => void} */
export function paintDeviceTimes(strip, device, selected) {
  const { context, colours, lane } = strip;
  const [{ track }, band] = [device, strip.bands.device];
  const { first, end } = barsBetween(track, strip.from, strip.to);
  for (let bar = first; bar < end;) {
    const index = track.index(bar);
    const graph = lane.graphAt(index);
    const [left, right] = [strip.x(track.start(bar)), strip.x(track.end(bar))];
    const width = right - left > 5 ? right - left - 1 : Math.max(1.5, right - left);
    paintBox(context, colours.series[graph.colour], left, band.top, width, band.height);
    if (graph.kind === "backward") paintBox(context, "#ffffff66", left, band.top, width, band.height);
    if (lane.rank.number === selected.rank && index === selected.target.at)
      paintBox(context, colours.text, left, band.top + band.height, width, 2);
    if (width >= 30) {
      const sum = formatDuration(device.sumOf(index));
      strip.labelIn(
        band,
        INK_ON_SERIES,
        [`kernels of ${graphTitle(graph)}   ${sum}`, `kernels ${sum}`, sum],
        left,
        right,
      );
    }
    // At most one bar begins in a pixel, so that the work depends on the width of the canvas.
    const nextPixel = track.start(bar) + 1 / strip.scale;
    bar = Math.max(
      bar + 1,
      firstIndex(track.length, (each) => track.end(each) > nextPixel),
    );
  }
}
