// Paints one lane: its tracks, and the steps, compiles, marks and findings round them.

import { COMPILE_STATUSES } from "../core/badges.js";
import { formatDuration, shortened } from "../core/format.js";
import { firstIndex } from "../core/numbers.js";
import { paintBox, paintHatching, paintLabel, paintTriangle } from "../core/paint.js";
import { run } from "../core/run.js";
import { BAR_HEIGHT, COLUMN_WIDTH, LANE_HEIGHT, trackInset } from "./geometry.js";
import { paintTrack } from "./paint_track.js";

/**
 * @import { Interval } from "./axis.js"
 * @import { CompileSpan } from "./lane.js"
 * @import { Selected } from "./paint_track.js"
 * @import { Strip } from "./strip.js"
 */

/**
 * @param {Strip} strip
 * @param {Selected} selected
 */
export function paintLane(strip, selected) {
  const { lane, axis } = strip;
  paintStepLines(strip);
  if (axis === "time") {
    for (const span of lane.spans) if (strip.shows(span.start, span.end)) paintCompile(strip, span);
    paintLastSeen(strip);
  }
  lane.tracks[axis].forEach((track, level) => paintTrack(strip, track, trackInset(level), selected));
  if (axis === "time") for (const stretch of lane.summarised()) paintSummary(strip, stretch);
  else paintCompileTicks(strip);
  paintMarks(strip);
  paintGapsAndFindings(strip);
}

/** @param {Strip} strip */
function paintStepLines(strip) {
  const { axis } = strip;
  const steps = strip.lane.stepsOn(axis);
  if (!steps) return;
  const [first, last] = [steps.nearest(strip.from, axis), steps.nearest(strip.to, axis)];
  if (last - first > strip.width / 14) return;
  for (let step = first; step <= last; step++) {
    const left = Math.round(strip.x(steps.interval(step, axis).from)) - 1;
    paintBox(strip.context, strip.colours.border, left, strip.top, 1, LANE_HEIGHT);
  }
}

/**
 * @param {Strip} strip
 * @param {CompileSpan} span
 */
function paintCompile(strip, { name, start, end, compile }) {
  const { context, colours } = strip;
  const [left, right] = [strip.x(start), strip.x(end)];
  const width = Math.max(1, right - left - 1);
  paintBox(context, width < 4 ? colours.border : colours.compiling, left, strip.barTop, width, BAR_HEIGHT);
  paintHatching(context, colours.border, left, strip.barTop, width, BAR_HEIGHT);
  const title = `${name} ${compile.label}`;
  const tone = COMPILE_STATUSES[compile.status]?.tone ?? "ok";
  const full = `${title} · ${tone === "ok" ? "" : `${compile.status} · `}${formatDuration(end - start)}`;
  strip.label(tone === "ok" ? colours.muted : colours[tone], [full, title], left, right);
}

/**
 * A compile takes no room on the order axis.
 * @param {Strip} strip
 */
function paintCompileTicks(strip) {
  for (const { index } of strip.lane.spans) {
    if (index !== null && strip.shows(index))
      paintTriangle(strip.context, strip.colours.muted, strip.x(index), strip.barBottom + 4, -5);
  }
}

/** @param {Strip} strip */
function paintLastSeen(strip) {
  const { context, colours, lane } = strip;
  if (lane.lostAt === null || !strip.shows(lane.lostAt)) return;
  const left = strip.x(lane.lostAt);
  paintBox(context, colours.error, left, strip.barTop - 2, 2, BAR_HEIGHT + 4);
  paintLabel(context, colours.muted, ["last seen"], left + 7, strip.barTop + BAR_HEIGHT / 2, 80);
}

/**
 * Where the times of executions were left out, a step is as high as its share of time in graphs.
 * @param {Strip} strip
 * @param {Interval} stretch
 */
function paintSummary(strip, { from, to }) {
  if (!strip.shows(from, to)) return;
  const { context, colours } = strip;
  const { steps } = strip.lane;
  const [left, right] = [strip.x(from), strip.x(to)];
  paintBox(context, colours.between, left, strip.barBottom - 1, right - left, 1);
  if (!steps?.times) return strip.label(colours.muted, ["times left out"], left, right);
  const { times } = steps;
  const labels = [];
  /** @param {number} time */
  const rowAt = (time) => firstIndex(times.length, (row) => times.ends[row] > time);
  for (let row = rowAt(Math.max(from, strip.from)); row < times.length && times.starts[row] < Math.min(to, strip.to);) {
    const [start, end] = [Math.max(left, strip.x(times.starts[row])), Math.min(right, strip.x(times.ends[row]))];
    const width = end - start > COLUMN_WIDTH ? end - start - 2 : COLUMN_WIDTH + 1;
    const height = Math.max(3, Math.round((BAR_HEIGHT * times.shares(row).graphs) / (times.duration(row) || 1)));
    context.fillRect(Math.floor(start), strip.barBottom - height, Math.ceil(width), height);
    if (width > 70) labels.push({ name: steps.nameOfRow(row), start, end });
    row = Math.max(row + 1, rowAt(strip.from + (start + COLUMN_WIDTH) / strip.scale));
  }
  for (const { name, start, end } of labels) strip.label(colours.text, [`${name}, summarised`, name], start, end);
}

/** @param {Strip} strip */
function paintMarks(strip) {
  const { context, colours, lane, axis, top } = strip;
  const { marks } = lane.rank.lane;
  for (let mark = lane.nextMark(strip.from, axis); mark < marks.length && lane.markPosition(mark, axis) <= strip.to;) {
    const position = lane.markPosition(mark, axis);
    const left = Math.round(strip.x(position));
    const next = lane.nextMark(position + 4 / strip.scale, axis);
    const room = Math.min(140, (next < marks.length ? strip.x(lane.markPosition(next, axis)) : Infinity) - left - 10);
    paintBox(context, colours.accent, left, top, 1, LANE_HEIGHT);
    if (room >= 24) {
      const width = Math.min(room, context.measureText(shortened(marks[mark].label, 60)).width + 1);
      paintBox(context, colours.accent, left, top, width + 7, 13);
      paintLabel(context, colours.surface, [marks[mark].label], left + 4, top + 7, width);
    }
    mark = Math.max(mark + 1, next);
  }
}

/** @param {Strip} strip */
function paintGapsAndFindings(strip) {
  const { context, colours, lane, top } = strip;
  /** @param {number} index */
  const xOf = (index) => strip.x(strip.axis === "time" && lane.times ? lane.timeNear(index) : index);
  for (const gap of lane.rank.lane.gaps) {
    for (let y = 0; y < LANE_HEIGHT; y += 6) paintBox(context, colours.error, xOf(lane.first + gap) - 1, top + y, 2, 3);
  }
  for (const { rank, index, severity } of run.spots) {
    if (rank === lane.rank.number) paintTriangle(context, colours[severity], xOf(index), top, 7);
  }
}
