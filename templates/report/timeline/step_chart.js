// The time of every step of one rank as a bar, above the lanes. Dragging over it zooms to those steps.

import { LiveCanvas } from "../core/canvas.js";
import { lastOf } from "../core/collections.js";
import { h, styled } from "../core/dom.js";
import { formatDuration } from "../core/format.js";
import { hitHandlers, onPointer } from "../core/gestures.js";
import { clamp } from "../core/numbers.js";
import { paintBox, paintHatching, paintLabel } from "../core/paint.js";
import { palette } from "../core/palette.js";
import { run } from "../core/run.js";
import { partsLegend, stepShares, stepTip } from "./descriptions.js";

/**
 * @import { Viewport } from "./axis.js"
 * @import { Lane } from "./lane.js"
 * @import { LaneSteps } from "./lane_steps.js"
 * @import { StepTimes } from "./step_times.js"
 */

/**
 * Null if the rank has too few timed steps.
 * @param {Lane} lane
 * @param {(first: number, last: number) => void} zoomToSteps
 */
export function stepChart(lane, zoomToSteps) {
  const { steps } = lane;
  const times = steps?.times;
  if (!steps || !times || times.length < 2) return null;
  const whose = run.ranks.length > 1 && h("small", `rank ${lane.rank.number}`);
  const frame = h("div.overview-frame");
  const canvas = h("canvas.overview", { role: "img", "aria-label": "Step times; the Steps tab lists them" });
  let shownRows = [0];

  new LiveCanvas(canvas, (context, width, height) => {
    shownRows = slowestRows(times, Math.floor(width / 2));
    const top = chartTop(times, shownRows);
    paintBars(context, steps, times, shownRows, { pitch: width / shownRows.length, height: height - 3, top });
  });

  /** @type {(from: number, to: number) => HTMLElement} In shares of the chart's width. */
  const showFrame = (from, to) =>
    styled(frame, { left: `min(${100 * from}%, 100% - 2px)`, width: `${100 * (to - from)}%` });
  /** @param {number} x */
  const shareAt = (x) => clamp(x / canvas.clientWidth, 0, 0.9999);
  /** @param {number} share */
  const rowAt = (share) => shownRows[Math.floor(share * shownRows.length)];
  /** @param {PointerEvent[]} events */
  const sharesAt = (...events) =>
    events
      .map(({ clientX }) => shareAt(clientX - canvas.getBoundingClientRect().left))
      .sort((one, other) => one - other);

  onPointer(canvas, {
    ...hitHandlers(
      canvas,
      (x) => ({ tip: stepTip(steps, rowAt(shareAt(x))), target: steps.stepOfRow(rowAt(shareAt(x))) }),
      (step) => zoomToSteps(step, step),
    ),
    drag(event, _, press) {
      const [from, to] = sharesAt(event, press);
      showFrame(from, to);
    },
    drop(event, press) {
      const [first, last] = sharesAt(event, press).map((share) => steps.stepOfRow(rowAt(share)));
      zoomToSteps(first, last);
    },
  });

  const chart = [h("div.overview-chart", canvas, frame), h("div.overview-key", partsLegend(times))];
  return {
    element: h("div.timeline-row", h("div.gutter", "Step times", whose), h("div", chart)),
    /** @param {Viewport} viewport */
    frame({ axis, from, to }) {
      const [left, right] = [from, to].map((position) => {
        const step = steps.nearest(position, axis);
        const interval = steps.interval(step, axis);
        const part = clamp((position - interval.from) / (interval.to - interval.from || 1), 0, 1);
        return (step + part * steps.stride(axis) - steps.first) / (times.length * times.stride);
      });
      showFrame(left, right);
    },
  };
}

/**
 * Which row each bar shows: the slowest, where there are more than `most`.
 * @param {StepTimes} times
 * @param {number} most
 */
function slowestRows(times, most) {
  const count = Math.min(times.length, most);
  return Array.from({ length: count }, (_, bar) => {
    const end = Math.floor(((bar + 1) * times.length) / count);
    let slowest = Math.floor((bar * times.length) / count);
    for (let row = slowest; row < end; row++) if (times.duration(row) > times.duration(slowest)) slowest = row;
    return slowest;
  });
}

/**
 * The time at the top of the chart. Steps with a compile or a hang are cut off, or all others would be flat.
 * @param {StepTimes} times
 * @param {number[]} rows
 */
function chartTop(times, rows) {
  const steady = rows.filter((row) => !times.spent(row, "compiling") && !times.spent(row, "stalled"));
  const sorted = Float64Array.from(steady.length ? steady : rows, (row) => times.duration(row)).sort();
  return Math.min(lastOf(sorted) * 1.15, sorted[Math.floor((sorted.length - 1) * 0.9)] * 3) || 1;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {LaneSteps} steps
 * @param {StepTimes} times
 * @param {number[]} rows
 * @param {{ pitch: number, height: number, top: number }} chart
 */
function paintBars(context, steps, times, rows, { pitch, height, top }) {
  const colours = palette();
  const width = pitch > 5 ? pitch - (pitch > 30 ? 4 : 1.5) : Math.ceil(pitch);
  rows.forEach((row, bar) => {
    const left = Math.round(bar * pitch + Math.max(0, pitch - width) / 2);
    const total = times.duration(row);
    let bottom = height;
    for (const { amount, tone } of stepShares(times, row)) {
      const size = (amount / Math.max(total, top)) * (height - 2);
      paintBox(context, colours[tone], left, (bottom -= size), width, size);
      if (tone === "compiling" && size >= 1) paintHatching(context, colours.between, left, bottom, width, size);
    }
    if (total > top) paintBox(context, colours.surface, left, 6, width, 2);
    const length = formatDuration(total);
    if (steps.isUnfinished(row) && total > top) paintUnfinished(context, length, left, width, height);
    else if (total > top) paintLabel(context, colours.text, [length, ""], left + 5, height / 2 + 4, width - 8);
  });
}

/**
 * The last bar. Its time stands in it, or else to its left.
 * @type {(context: CanvasRenderingContext2D, length: string, left: number, width: number, height: number) => void}
 */
function paintUnfinished(context, length, left, width, height) {
  const colours = palette();
  const text = `${length}, unfinished`;
  const room = context.measureText(text).width + 10;
  const edge = Math.min(left, context.canvas.clientWidth - 3);
  paintBox(context, colours.error, edge, 2, width < 12 ? Math.max(width, 3) : 2, height - 2);
  if (width >= room) return paintLabel(context, colours.error, [text], left + 7, height / 2 + 4, width);
  paintBox(context, colours.surface, edge - room, 0, room - 1, 14);
  paintLabel(context, colours.error, [text], edge - room + 4, 7, room);
}
