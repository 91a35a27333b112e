// Paints the executions of one track. The work depends on the width of the canvas, not on their number.

import { DIRECTION_SIGNS, graphTitle } from "../core/badges.js";
import { present } from "../core/collections.js";
import { formatDuration } from "../core/format.js";
import { paintBox, paintHatching, paintLabel } from "../core/paint.js";
import { BAR_HEIGHT, COLUMN_WIDTH } from "./geometry.js";
import { trackColumns } from "./track_columns.js";
import { barsBetween } from "./tracks.js";

/**
 * @import { Target } from "../core/payload.js"
 * @import { LaneEvent } from "./lane_events.js"
 * @import { Strip } from "./strip.js"
 * @import { Track } from "./tracks.js"
 */

/**
 * What is outlined on one rank. Its graph, by its row in the run's table, or its collective is underlined on all.
 * @typedef {{ rank: number, target: Target, graphRow: number | null, event: LaneEvent | null }} Selected
 */

export const INK_ON_SERIES = "#14181d";

/** @type {Partial<Record<string, { sign: string, note: string }>>} */
const TROUBLES = { open: { sign: "▷", note: "never returned" }, raised: { sign: "✕", note: "raised" } };

/** @type {(strip: Strip, track: Track, inset: number, selected: Selected) => void} */
export function paintTrack(strip, track, inset, selected) {
  const { first, end } = barsBetween(track, strip.from, strip.to);
  const bars =
    end - first > strip.width / COLUMN_WIDTH
      ? paintColumns(strip, track, inset)
      : sliversLast(strip, track, first, end);
  for (const bar of bars) paintBar(strip, track, bar, inset, selected);
}

/**
 * Slivers are drawn wider than they are, and their neighbours must not hide them.
 * @type {(strip: Strip, track: Track, first: number, end: number) => number[]}
 */
function sliversLast(strip, track, first, end) {
  /** @param {number} bar */
  const isSliver = (bar) => Number((track.end(bar) - track.start(bar)) * strip.scale < 1);
  return Array.from({ length: end - first }, (_, at) => first + at)
    .filter((bar) => track.end(bar) >= strip.from)
    .sort((one, other) => isSliver(one) - isSliver(other));
}

/**
 * Gives the bars that are wide enough to be drawn over the columns.
 * @type {(strip: Strip, track: Track, inset: number) => number[]}
 */
function paintColumns(strip, track, inset) {
  // A power of two, so that columns stay the same while the view pans, and for a while when it zooms.
  const span = 2 ** Math.round(Math.log2(COLUMN_WIDTH / strip.scale));
  const first = Math.floor(strip.from / span);
  const columns = trackColumns(strip.lane, track, {
    span,
    first,
    end: Math.ceil(strip.to / span),
    height: BAR_HEIGHT - inset,
  });
  /** @param {number} column */
  const edge = (column) => Math.round(strip.x((first + column) * span));
  strip.colours.series.forEach((style, colour) => {
    strip.context.fillStyle = style;
    for (let start = 0, end = 1; start < columns.length; start = end++) {
      const bottom = columns[start].levels[colour];
      const top = columns[start].levels[colour + 1];
      if (top === bottom) continue;
      while (columns[end]?.levels[colour] === bottom && columns[end].levels[colour + 1] === top) end++;
      strip.context.fillRect(edge(start), strip.barBottom - top, edge(end) - edge(start), top - bottom);
    }
  });
  return [...new Set(columns.map(({ wideBar }) => wideBar))].filter((bar) => bar !== null);
}

/** @type {(strip: Strip, track: Track, bar: number, inset: number, selected: Selected) => void} */
function paintBar(strip, track, bar, inset, selected) {
  const { context, colours, lane } = strip;
  const index = track.index(bar);
  const graph = lane.graphAt(index);
  const [left, right] = [strip.x(track.start(bar)), strip.x(track.end(bar))];
  const width = right - left > 5 ? right - left - 1 : Math.max(1.5, right - left);
  const [top, height] = [strip.barTop + inset, BAR_HEIGHT - inset];
  if (inset) paintBox(context, colours.surface, left - 1, top - 1, width + 2, height + 1);
  paintBox(context, colours.series[graph.colour], left, top, width, height);
  if (graph.kind === "backward") paintBox(context, "#ffffff66", left, top, width, height);
  if (TROUBLES[lane.outcomeAt(index)]) {
    paintHatching(context, "#00000026", left, top, width, height);
    paintBox(context, colours.error, left, top, Math.max(width, 3), 2);
  }
  if (graph.row === selected.graphRow) paintBox(context, colours.text, left, strip.barBottom, width, 2);
  if (width >= 14 && height >= 12) labelBar(strip, track, bar, inset);
}

/** @type {(strip: Strip, track: Track, bar: number, inset: number) => void} */
function labelBar(strip, track, bar, inset) {
  const { lane } = strip;
  const graph = lane.graphAt(track.index(bar));
  const trouble = TROUBLES[lane.outcomeAt(track.index(bar))];
  const title = graphTitle(graph) + (lane.graphsWithNamesakes.has(graph) ? ` ${graph.id ?? graph.name}` : "");
  const length = strip.axis === "time" && formatDuration(track.end(bar) - track.start(bar));
  const note = present([trouble?.note, length]).join(" · ");
  const right = Math.min(strip.x(track.end(bar)), strip.width) - (trouble ? 16 : 0);
  if (trouble) paintLabel(strip.context, INK_ON_SERIES, [trouble.sign], right + 1, strip.middle(inset), 19);
  const signFirst = present([DIRECTION_SIGNS[graph.kind], graph.label]).join(" ");
  strip.label(
    INK_ON_SERIES,
    [`${title}   ${note}`, `${title}   ${trouble?.note ?? note}`, title, signFirst],
    strip.x(track.start(bar)),
    right,
    inset,
  );
}
