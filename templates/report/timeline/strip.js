// The strip of a canvas on which one lane is painted.

import { clamp } from "../core/numbers.js";
import { paintLabel } from "../core/paint.js";
import { palette } from "../core/palette.js";
import { BAR_HEIGHT, laneGeometry } from "./geometry.js";

/**
 * @import { Viewport } from "./axis.js"
 * @import { Band } from "./geometry.js"
 * @import { Lane } from "./lane.js"
 */

export class Strip {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Lane} lane
   * @param {Viewport} viewport
   * @param {{ top: number, width: number }} place
   */
  constructor(context, lane, { axis, from, to }, { top, width }) {
    this.context = context;
    this.colours = palette();
    this.lane = lane;
    this.axis = axis;
    this.from = from;
    this.to = to;
    this.width = width;
    this.top = top;
    const { spans, work, device, calls, height } = laneGeometry();
    /** @param {Band} band */
    const placed = (band) => ({ top: top + band.top, height: band.height });
    this.height = height;
    this.bands = { spans: placed(spans), work: placed(work), device: placed(device), calls: placed(calls) };
    this.barTop = top + work.top;
    this.barBottom = this.barTop + BAR_HEIGHT;
    this.scale = width / (to - from);
  }

  /** @param {number} position On the axis. */
  x(position) {
    return clamp((position - this.from) * this.scale, -10, this.width + 10);
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  shows(start, end = start) {
    return end >= this.from && start <= this.to;
  }

  /**
   * Writes in the part of a bar that is in sight.
   * @param {string} colour
   * @param {string[]} texts The longest first.
   * @param {number} left
   * @param {number} right
   */
  label(colour, texts, left, right, inset = 0) {
    this.labelIn({ top: this.barTop + inset, height: BAR_HEIGHT - inset }, colour, texts, left, right);
  }

  /** @type {(band: Band, colour: string, texts: string[], left: number, right: number) => void} */
  labelIn({ top, height }, colour, texts, left, right) {
    const start = Math.max(left, 0) + 5;
    const middle = top + height / 2 + (height < BAR_HEIGHT ? 0.5 : 1);
    paintLabel(this.context, colour, texts, start, middle, Math.min(right, this.width) - start - 4);
  }

  /** The height of a label. */
  middle(inset = 0) {
    return this.barTop + (BAR_HEIGHT + inset) / 2 + 1;
  }
}
