// Paints one lane: its tracks, and the steps, compiles, marks, findings and selection round them.

import { COMPILE_STATUSES } from "../core/badges.js";
import { formatDuration, shortened } from "../core/format.js";
import { firstIndex } from "../core/numbers.js";
import { paintBox, paintHatching, paintLabel, paintTriangle } from "../core/paint.js";
import { run } from "../core/run.js";
import { paintDeviceTimes } from "./device_times.js";
import { stallName } from "./event_words.js";
import { BAR_HEIGHT, COLUMN_WIDTH, trackInset } from "./geometry.js";
import { paintEvents, paintStalls } from "./paint_events.js";
import { paintTrack } from "./paint_track.js";
import { locate } from "./targets.js";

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
    paintStalls(strip);
    if (lane.events) paintEvents(strip, lane.events, selected);
    if (lane.device) paintDeviceTimes(strip, lane.device, selected);
    for (const span of lane.spans) if (strip.shows(span.start, span.end)) paintCompile(strip, span);
    paintLastSeen(strip);
  }
  lane.tracks[axis].forEach((track, level) => paintTrack(strip, track, trackInset(level), selected));
  if (axis === "time") for (const stretch of lane.summarised()) paintSummary(strip, stretch);
  else for (const paint of [paintCompileTicks, paintSkips, paintOrdersEnd]) paint(strip);
  paintMarks(strip);
  if (lane.rank.number === selected.rank) paintSelection(strip, selected);
  paintGapsAndFindings(strip);
  if (strip.height > BAR_HEIGHT * 1.5) paintBox(strip.context, strip.colours.span, 0, strip.top, strip.width, 1);
}

/** @type {(strip: Strip, selected: Selected) => void} */
function paintSelection(strip, { target }) {
  const spot = locate(strip.lane, target, strip.axis);
  if (!spot || !strip.shows(spot.from, spot.to)) return;
  const { top, height } = strip.bands[spot.band];
  const left = strip.x(spot.from);
  Object.assign(strip.context, { strokeStyle: strip.colours.text, lineWidth: 1.5 });
  strip.context.strokeRect(left - 0.75, top - 0.75, Math.max(2.5, strip.x(spot.to) - left + 0.5), height + 1.5);
}

/**
 * The columns in which other ranks ran a graph, and this one did not.
 * @param {Strip} strip
 */
function paintSkips(strip) {
  const { context, colours, lane } = strip;
  if (strip.scale < COLUMN_WIDTH) return;
  const end = Math.min(lane.end, lane.columns.indexAt(strip.to) + 1);
  for (let index = Math.max(lane.first, lane.columns.indexAt(strip.from)); index < end; index++) {
    const { from, to } = lane.columns.gapBefore(index);
    if (from === to) continue;
    const [left, right] = [strip.x(from), strip.x(to)];
    context.setLineDash([3, 3]);
    Object.assign(context, { strokeStyle: colours.between, lineWidth: 1 });
    context.strokeRect(Math.round(left) + 0.5, strip.barTop + 0.5, Math.round(right - left) - 2, BAR_HEIGHT - 1);
    context.setLineDash([]);
    strip.label(colours.muted, ["not run"], left, right);
  }
}

/**
 * The order axis has only graphs, so it says in words where a rank stopped outside them.
 * @param {Strip} strip
 */
function paintOrdersEnd(strip) {
  const { lane } = strip;
  const stall = lane.finalStall;
  if (!stall || stall.execution !== null || stall.inCompile) return;
  const event = stall.event === null ? null : lane.events?.ofRow(stall.event);
  const name = `▷ ${event?.site.collective ? event.site.name : stallName(stall)}`;
  const texts = [`${name} · ${formatDuration(stall.end - stall.start)}`, name];
  strip.label(strip.colours.muted, texts, strip.x(lane.columns.of(lane.end)), strip.width);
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
    paintBox(strip.context, strip.colours.border, left, strip.top, 1, strip.height);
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
    const column = index === null ? null : strip.lane.columns.of(index);
    if (column !== null && strip.shows(column))
      paintTriangle(strip.context, strip.colours.muted, strip.x(column), strip.barBottom + 4, -5);
  }
}

/** @param {Strip} strip */
function paintLastSeen(strip) {
  const { context, colours, lane } = strip;
  const { silentUntil } = lane.rank.lane;
  if (lane.lostAt === null || !strip.shows(lane.lostAt, silentUntil ?? lane.lostAt)) return;
  const left = strip.x(lane.lostAt);
  if (silentUntil === null) strip.label(colours.muted, ["last seen"], left + 2, strip.width);
  else {
    paintBox(context, colours.stalled, left, strip.barTop, strip.x(silentUntil) - left, BAR_HEIGHT);
    strip.label(colours.text, ["no sign of life"], left + 2, strip.x(silentUntil));
  }
  paintBox(context, colours.error, left, strip.barTop - 2, 2, BAR_HEIGHT + 4);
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
    const height = Math.max(3, Math.round((BAR_HEIGHT * times.spent(row, "in-graphs")) / (times.duration(row) || 1)));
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
    paintBox(context, colours.accent, left, top, 1, strip.height);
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
  const xOf = (index) => strip.x(strip.axis === "time" && lane.times ? lane.timeNear(index) : lane.columns.of(index));
  for (const gap of lane.rank.lane.gaps) {
    for (let y = 0; y < strip.height; y += 6)
      paintBox(context, colours.error, xOf(lane.first + gap) - 1, top + y, 2, 3);
  }
  for (const { rank, target, severity } of run.spots) {
    const spot = rank === lane.rank.number && locate(lane, target, strip.axis);
    if (spot) paintTriangle(context, colours[severity], strip.x(spot.from), strip.bands[spot.band].top - 5, 7);
  }
}
