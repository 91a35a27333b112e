// The strip of a canvas on which one lane is painted.

import { clamp } from "../core/numbers.js";
import { paintLabel } from "../core/paint.js";
import { palette } from "../core/palette.js";
import { BAR_HEIGHT, BAR_TOP } from "./geometry.js";

/**
 * @import { Viewport } from "./axis.js"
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
    this.barTop = top + BAR_TOP;
    this.barBottom = top + BAR_TOP + BAR_HEIGHT;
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
    const start = Math.max(left, 0) + 5;
    paintLabel(this.context, colour, texts, start, this.middle(inset), Math.min(right, this.width) - start - 4);
  }

  /** The height of a label. */
  middle(inset = 0) {
    return this.barTop + (BAR_HEIGHT + inset) / 2 + 1;
  }
}
