// Ranks by steps. A cell is blue where a rank took longer than the median rank, and marked where something is wrong.

import { readJson } from "../core/blobs.js";
import { LiveCanvas } from "../core/canvas.js";
import { lastOf } from "../core/collections.js";
import { segmented } from "../core/controls.js";
import { fill, h } from "../core/dom.js";
import { capitalised, formatDuration, formatRanks } from "../core/format.js";
import { hitHandlers, onPointer } from "../core/gestures.js";
import { clamp } from "../core/numbers.js";
import { paintBox } from "../core/paint.js";
import { palette } from "../core/palette.js";
import { remember, route, stepRoute } from "../core/route.js";
import { isHeld, run } from "../core/run.js";

/**
 * @import { Hit } from "../core/gestures.js"
 * @import { HeatCells, HeatMapData, HeatMark } from "../core/payload.js"
 * @import { RouteChanges } from "../core/route.js"
 */

/** @typedef {[x: number, y: number, width: number, height: number]} Box */

/** @type {Record<HeatCells["measure"], { title: string, meaning: string }>} */
const MEASURES = {
  work: { title: "Own work", meaning: "longer outside collectives than the median rank" },
  waiting: { title: "Waiting", meaning: "of waiting in collectives" },
  anywhere: { title: "Anywhere", meaning: "longer than the median rank, in or between graphs" },
  between: { title: "Between graphs", meaning: "longer between graphs than the median rank" },
  graphs: { title: "In graphs", meaning: "longer in graphs than the median rank" },
};
const LEAST_MARK = 11;
const MARK_REACH = 6;
const MOST_HEIGHT = 96;

/**
 * Null if the run has too few ranks or steps for one.
 * @param {(changes: RouteChanges) => void} onChoose
 */
export const heatMap = async (onChoose) => (run.heatMap ? new HeatMap(await readJson(run.heatMap), onChoose) : null);

/** @param {HeatMark} mark */
const markName = ({ kind }) => (kind === "divergence" ? "order differs" : kind.replaceAll("-", " "));

export class HeatMap {
  #map;
  #rows;
  #columns;
  #canvas;
  #choice;
  #meaning = h("span");

  /**
   * @param {HeatMapData} map
   * @param {(changes: RouteChanges) => void} onChoose
   */
  constructor(map, onChoose) {
    this.#map = map;
    this.#rows = Math.ceil(map.ranks.length / map.ranksPerRow);
    this.#columns = Math.ceil((map.endStep - map.firstStep) / map.stepsPerColumn);
    const canvas = h("canvas", { role: "img", "aria-label": "Heat map of ranks by steps" });
    canvas.style.height = `${this.#rows * clamp(Math.floor(MOST_HEIGHT / this.#rows), 2, 20)}px`;
    this.#canvas = new LiveCanvas(canvas, (context) => this.#draw(context));
    onPointer(
      canvas,
      hitHandlers(canvas, (x, y) => this.#markHit(x, y) ?? this.#timeHit(x, y), onChoose),
    );
    const titles = Object.fromEntries(map.cells.map(({ measure }) => [measure, MEASURES[measure].title]));
    this.#choice = segmented("Time to compare", titles, "", (heat) => {
      remember({ heat });
      this.followRoute();
    });
    const ranks = this.#rows <= 4 ? map.ranks : [map.ranks[0], lastOf(map.ranks)];
    const edges = ranks.map((rank) => h("span", rank));
    this.element = h(
      "div.timeline-row.heat",
      h("div.gutter", h("span", "Ranks", h("small", "by steps")), h("div.heat-ranks", edges)),
      canvas,
      h("div.heat-steps", h("span", `step ${map.firstStep}`), this.#legend(), h("span", `step ${map.endStep - 1}`)),
    );
    this.followRoute();
  }

  followRoute() {
    const measure = this.#cells?.measure;
    if (!measure) return;
    this.#choice.press(measure);
    fill(
      this.#meaning,
      h("span.ramp"),
      `bluest from ${formatDuration(this.#map.darkest)} ${MEASURES[measure].meaning}`,
    );
    this.#canvas.redraw();
  }

  /** @returns {HeatCells | undefined} */
  get #cells() {
    const { cells } = this.#map;
    return cells.find(({ measure }) => measure === route.heat) ?? cells[0];
  }

  #legend() {
    const kinds = new Map(this.#map.marks.map((mark) => [markName(mark), mark.severity]));
    const marks = [...kinds].map(([name, severity]) =>
      h("span", h(`span.swatch.mark.${severity}`, severity === "error" ? "✕" : "!"), name),
    );
    return h("div.legend", this.#cells && [this.#choice.element, this.#meaning], marks);
  }

  /** @type {(row: number, column: number) => Box} */
  #box(row, column) {
    const { clientWidth, clientHeight } = this.#canvas.element;
    const [across, down] = [clientWidth / this.#columns, clientHeight / this.#rows];
    const [x, y] = [Math.round(column * across), Math.round(row * down)];
    const [right, bottom] = [Math.round((column + 1) * across), Math.round((row + 1) * down)];
    return [x, y, right - x - Number(across > 9), bottom - y - Number(down > 7)];
  }

  /**
   * Large enough to see among a thousand ranks, and never over the edge.
   * @type {(mark: HeatMark) => Box}
   */
  #markBox({ row, column }) {
    const { clientWidth, clientHeight } = this.#canvas.element;
    const [x, y, width, height] = this.#box(row, column);
    const [across, down] = [Math.max(width, LEAST_MARK), Math.max(height, LEAST_MARK)];
    const left = clamp(x + (width - across) / 2, 0, clientWidth - across);
    return [left, clamp(y + (height - down) / 2, 0, clientHeight - down), across, down];
  }

  /** @param {CanvasRenderingContext2D} context */
  #draw(context) {
    const [{ marks, darkest }, cells] = [this.#map, this.#cells];
    for (let row = 0; row < this.#rows; row++) {
      for (let column = 0; column < this.#columns; column++) {
        const excess = cells?.excess[row][column] ?? 0;
        context.globalAlpha = excess < 0 ? 0 : 0.08 + 0.92 * Math.min(1, excess / (darkest || 1));
        paintBox(context, palette().accent, ...this.#box(row, column));
      }
    }
    context.globalAlpha = 1;
    for (const mark of marks) paintMark(context, mark, this.#markBox(mark));
  }

  /** @type {(x: number, y: number) => Hit<RouteChanges> | null} */
  #markHit(x, y) {
    let best = { mark: /** @type {HeatMark | null} */ (null), distance: Infinity };
    for (const mark of this.#map.marks) {
      const [left, top, width, height] = this.#markBox(mark);
      const [across, down] = [Math.abs(x - left - width / 2), Math.abs(y - top - height / 2)];
      const [reachesAcross, reachesDown] = [width, height].map((size) => (size > LEAST_MARK ? 0 : MARK_REACH));
      const isNear = across <= width / 2 + reachesAcross && down <= height / 2 + reachesDown;
      if (isNear && Math.hypot(across, down) <= best.distance) best = { mark, distance: Math.hypot(across, down) };
    }
    if (!best.mark) return null;
    const { rank, step, kind, severity } = best.mark;
    const spot = run.spots.find((each) => each.rank === rank && each.kind === kind && each.target.step === step);
    const tip = [h("b", `Rank ${rank}, step ${step}`), h(`div.${severity}`, capitalised(markName(best.mark)))];
    return hitOnRank(rank, tip, {
      ...stepRoute(rank, step),
      ...(kind !== "divergence" && spot && eventFields(spot.target)),
    });
  }

  /** @type {(x: number, y: number) => Hit<RouteChanges> | null} */
  #timeHit(x, y) {
    const { ranks, ranksPerRow, firstStep, endStep, stepsPerColumn } = this.#map;
    const [{ clientWidth, clientHeight }, cells] = [this.#canvas.element, this.#cells];
    const row = clamp(Math.floor((y / clientHeight) * this.#rows), 0, this.#rows - 1);
    const column = clamp(Math.floor((x / clientWidth) * this.#columns), 0, this.#columns - 1);
    const excess = cells?.excess[row][column] ?? 0;
    if (excess < 0) return null;
    const members = ranks.slice(row * ranksPerRow, (row + 1) * ranksPerRow);
    const first = firstStep + column * stepsPerColumn;
    const [rank, step] = [cells?.rank[row][column] ?? members[0], cells?.step[row][column] ?? first];
    const steps =
      stepsPerColumn > 1 ? `steps ${first}–${Math.min(first + stepsPerColumn, endStep) - 1}` : `step ${step}`;
    const comparison = cells && [
      h("div", `${formatDuration(excess)} a step ${MEASURES[cells.measure].meaning}`),
      stepsPerColumn > 1 && h("div", `Most in step ${step}`),
      ranksPerRow > 1 && h("div.muted", `The highest of ${formatRanks(members)}`),
    ];
    return hitOnRank(rank, [h("b", `Rank ${rank}, ${steps}`), comparison], stepRoute(rank, step));
  }
}

/** @type {(rank: number, tip: Hit<RouteChanges>["tip"], target: RouteChanges) => Hit<RouteChanges>} */
const hitOnRank = (rank, tip, target) =>
  isHeld(rank) ? { tip, target } : { tip: [tip, h("div.muted", `--ranks ${rank} gives its lane`)] };

/** @param {import("../core/payload.js").Target} target */
const eventFields = ({ event, stall, at }) => ({ event, stall, at });

/**
 * With a sign for those who cannot tell the colours apart.
 * @type {(context: CanvasRenderingContext2D, mark: HeatMark, box: Box) => void}
 */
function paintMark(context, { severity }, [left, top, width, height]) {
  const colours = palette();
  paintBox(context, severity === "error" ? colours.error : colours.warning, left, top, width, height);
  Object.assign(context, { fillStyle: colours.surface, textAlign: "center", font: `bold ${colours.smallFont}` });
  context.fillText(severity === "error" ? "✕" : "!", left + width / 2, top + height / 2 + 0.5);
}
