// Paints the events that are no executions, and the stalls. They are quiet: hues stand for functions, and red for blame.

import { present } from "../core/collections.js";
import { formatDuration } from "../core/format.js";
import { paintBox, paintHatching, paintLabel } from "../core/paint.js";
import { run } from "../core/run.js";
import { EVENT_KINDS, eventName, stallName, standingPlace } from "./event_words.js";
import { BANDS, goTogether } from "./lane_events.js";
import { cutTrack } from "./track_columns.js";
import { barsBetween } from "./tracks.js";

/**
 * @import { Target } from "../core/payload.js"
 * @import { Band, BandName } from "./geometry.js"
 * @import { LaneEvent, LaneEvents } from "./lane_events.js"
 * @import { Selected } from "./paint_track.js"
 * @import { Strip } from "./strip.js"
 * @import { Track } from "./tracks.js"
 */

/** @typedef {{ left: number, right: number }} Piece */

const DENSE_COLUMN = 4;
const LEAST_LABELLED = 24;

/** @type {(strip: Strip, events: LaneEvents, selected: Selected) => void} */
export function paintEvents(strip, events, selected) {
  for (const name of BANDS) {
    const [band, track] = [strip.bands[name], events.tracks[name]];
    /** @type {Map<number, Piece>} The widest piece of each event. */
    const labelled = new Map();
    const bars = barsBetween(track, strip.from, strip.to);
    const isDense = bars.end - bars.first > strip.width / DENSE_COLUMN;
    const shown = isDense ? paintCoverage(strip, track, name) : barNumbers(bars.first, bars.end);
    for (const bar of shown.filter((each) => track.end(each) >= strip.from)) {
      const piece = { left: strip.x(track.start(bar)), right: strip.x(track.end(bar)) };
      paintPiece(strip, events.at(track.index(bar)), piece, band, selected);
      const widest = labelled.get(track.index(bar)) ?? { left: 0, right: LEAST_LABELLED };
      if (piece.right - piece.left > widest.right - widest.left) labelled.set(track.index(bar), piece);
    }
    strip.context.font = name === "work" ? strip.colours.font : strip.colours.smallFont;
    for (const [position, piece] of labelled) labelEvent(strip, events.at(position), piece, name);
    strip.context.font = strip.colours.font;
  }
  const { top, height } = strip.bands.calls;
  for (const { start, end } of events.leftOut) {
    if (!height || !strip.shows(start, end)) continue;
    const left = Math.max(0, strip.x(start)) + 5;
    const texts = ["events left out; --ranks and --steps give them", "events left out"];
    paintLabel(strip.context, strip.colours.muted, texts, left, top + height / 2, strip.x(end) - left);
  }
}

/** @type {(first: number, end: number) => number[]} */
const barNumbers = (first, end) => Array.from({ length: end - first }, (_, at) => first + at);

/**
 * A column is as high as the share that the events cover. Gives the bars that are wide enough to draw as themselves.
 * @type {(strip: Strip, track: Track, name: BandName) => number[]}
 */
function paintCoverage(strip, track, name) {
  const { top, height } = strip.bands[name];
  const span = 2 ** Math.round(Math.log2(DENSE_COLUMN / strip.scale));
  const first = Math.floor(strip.from / span);
  const wide = new Set();
  strip.context.fillStyle = strip.colours[name === "calls" ? "waiting" : name === "work" ? "optimizer" : "span"];
  let before = cutTrack(track, first * span);
  for (let column = 0; column < (strip.to - strip.from) / span + 1; column++) {
    const [from, to] = [(first + column) * span, (first + column + 1) * span];
    const after = cutTrack(track, to);
    const share = (after.covered - before.covered) / span;
    const [left, right] = [Math.round(strip.x(from)), Math.round(strip.x(to))];
    if (share > 0 || after.bars > before.bars)
      strip.context.fillRect(left, top, right - left, 1 + share * (height - 1));
    if (after.inside && track.end(after.bars - 1) - track.start(after.bars - 1) > 2 * span) wide.add(after.bars - 1);
    before = after;
  }
  return [...wide];
}

/**
 * Whether an error points at this.
 * @type {(strip: Strip, isIt: (target: Target) => boolean) => boolean}
 */
const isBlamed = ({ lane }, isIt) =>
  run.spots.some(({ rank, severity, target }) => rank === lane.rank.number && severity === "error" && isIt(target));

/** @type {(strip: Strip, event: LaneEvent, piece: Piece, band: Band, selected: Selected) => void} */
function paintPiece(strip, event, { left, right }, { top, height }, selected) {
  const { context, colours } = strip;
  const width = right - left > 4 ? right - left - 1 : Math.max(1, right - left);
  const tone = EVENT_KINDS[event.site.kind]?.tone;
  if (!tone) {
    paintBox(context, colours.span, left, top, width, height - 1);
    return;
  }
  if (isBlamed(strip, (target) => target.event === event.row)) return paintBlamed(strip, left, top, width, height);
  paintBox(context, colours[tone], left, top, width, height);
  const waited = event.unmet ? right : event.wait ? strip.x(event.wait.until) : left;
  paintHatching(context, colours.hatching, left, top, Math.min(width, waited - left), height);
  if (selected.event && goTogether(selected.event, event))
    paintBox(context, colours.text, left, top + height, width, 2);
}

/** @type {(strip: Strip, left: number, top: number, width: number, height: number) => void} */
function paintBlamed({ context, colours }, left, top, width, height) {
  paintBox(context, colours.stalled, left, top, width, height);
  paintBox(context, colours.error, left, top, Math.min(2, width), height);
}

/** @type {(strip: Strip, event: LaneEvent, piece: Piece, name: BandName) => void} */
function labelEvent(strip, event, { left, right }, name) {
  const { lane, colours } = strip;
  const stall = lane.stallInEvent(event.row);
  const standing = name === "work" && stall && standingPlace(stall);
  const { wait, start, end: until } = event;
  const mostlyWaits = wait && 2 * (wait.until - start) > until - start;
  const awaited = event.unmet?.note ?? (mostlyWaits && `waits for rank ${wait.rank}`);
  const [title, note] = [eventName(event), standing || awaited];
  const length = name !== "spans" && event.end > event.start && formatDuration(event.end - event.start);
  const texts = [[title, note, length], [title, note], note ? [note] : [title, length], [title]];
  const labels = [...texts.map((parts) => present(parts).join(" · ")), event.site.name];
  if (event.site.kind === "optimizer") labels.push("opt");
  // A graph or a compile that runs inside it is painted over it.
  const covered = name === "work" ? strip.x(lane.nextBarAfter(Math.max(event.start, strip.from))) : Infinity;
  const colour = name === "spans" ? colours.muted : colours.text;
  const goesOn = !event.hasEnd && name !== "spans" && right >= strip.x(event.end);
  const end = goesOn ? paintOpenEnd(strip, colour, right, strip.bands[name]) : right;
  strip.labelIn(strip.bands[name], colour, labels, left, Math.min(end, covered));
}

/**
 * Gives where the room for a label ends.
 * @type {(strip: Strip, colour: string, right: number, band: Band) => number}
 */
function paintOpenEnd(strip, colour, right, { top, height }) {
  const end = Math.min(right, strip.width) - 15;
  paintLabel(strip.context, colour, ["▷"], end, top + height / 2 + 0.5, 19);
  return end;
}

/**
 * Only those that lie in no event, graph or compile, whose bars tell them.
 * @param {Strip} strip
 */
export function paintStalls(strip) {
  const { context, colours } = strip;
  const band = strip.bands.work;
  strip.lane.stalls.forEach((stall, position) => {
    if (!isBare(stall) || !strip.shows(stall.start, stall.end)) return;
    const [left, right] = [strip.x(stall.start), strip.x(stall.end)];
    const blamed = isBlamed(strip, (target) => target.stall === position);
    if (blamed) paintBlamed(strip, left, band.top, right - left, band.height);
    else paintBox(context, colours.span, left, band.top, right - left, band.height);
    if (right - left < LEAST_LABELLED) return;
    const colour = blamed ? colours.text : colours.muted;
    const labels = [`${stallName(stall)} · ${formatDuration(stall.end - stall.start)}`, stallName(stall)];
    strip.labelIn(band, colour, labels, left, stall.isFinal ? paintOpenEnd(strip, colour, right, band) : right);
  });
}

/** @param {import("../core/payload.js").StallData} stall */
export const isBare = ({ event, execution, inCompile }) => event === null && execution === null && !inCompile;
