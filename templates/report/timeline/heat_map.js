// Ranks by steps. A cell is blue where a rank took longer than the median rank, and red where it ran something else.

import { readJson } from "../core/blobs.js";
import { LiveCanvas } from "../core/canvas.js";
import { lastOf } from "../core/collections.js";
import { segmented } from "../core/controls.js";
import { h } from "../core/dom.js";
import { formatDuration, formatRanks } from "../core/format.js";
import { hitHandlers, onPointer } from "../core/gestures.js";
import { clamp } from "../core/numbers.js";
import { paintBox } from "../core/paint.js";
import { palette } from "../core/palette.js";
import { go, stepRoute } from "../core/route.js";
import { run } from "../core/run.js";

/**
 * @import { Hit } from "../core/gestures.js"
 * @import { HeatMapData } from "../core/payload.js"
 * @import { RouteChanges } from "../core/route.js"
 */

const MEASURES = { between: "Between graphs", graphs: "In graphs" };

/** Null if the run has too few ranks or steps for one. */
export const heatMap = async () => (run.heatMap ? new HeatMap(await readJson(run.heatMap)).element : null);

class HeatMap {
  #map;
  #rows;
  #columns;
  #canvas;
  /** @type {keyof MEASURES} */
  #measure = "between";

  /** @param {HeatMapData} map */
  constructor(map) {
    this.#map = map;
    this.#rows = Math.ceil(map.ranks.length / map.ranksPerRow);
    this.#columns = Math.ceil((map.endStep - map.firstStep) / map.stepsPerColumn);
    const canvas = h("canvas", { role: "img", "aria-label": "Heat map of ranks by steps" });
    canvas.style.height = `${this.#rows * clamp(Math.floor(96 / this.#rows), 2, 20)}px`;
    this.#canvas = new LiveCanvas(canvas, (context, width, height) => this.#draw(context, width, height));
    onPointer(
      canvas,
      hitHandlers(canvas, (x, y) => this.#hitAt(x, y), go),
    );
    const ranks = this.#rows <= 4 ? map.ranks : [map.ranks[0], lastOf(map.ranks)];
    this.element = h(
      "div.timeline-row.heat",
      h(
        "div.gutter",
        h("span", "Ranks", h("small", "by steps")),
        h(
          "div.heat-ranks",
          ranks.map((rank) => h("span", rank)),
        ),
      ),
      canvas,
      h(
        "div.heat-steps",
        h("span", `step ${map.firstStep}`),
        h("span", this.#legend()),
        h("span", `step ${map.endStep - 1}`),
      ),
    );
  }

  #legend() {
    const { times } = this.#map;
    const choice = segmented("Time to compare", MEASURES, this.#measure, (measure) => {
      this.#measure = measure;
      this.#canvas.redraw();
    });
    return h(
      "div.legend",
      times && [
        choice.element,
        h(
          "span",
          h("span.ramp"),
          `up to ${formatDuration(times.usualStep)} (a usual step) longer than the median rank`,
        ),
      ],
      h("span", h("span.swatch.odd", "✕"), "order differs"),
    );
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} width
   * @param {number} height
   */
  #draw(context, width, height) {
    const { times, odd } = this.#map;
    const [across, down] = [width / this.#columns, height / this.#rows];
    /** @type {(row: number, column: number) => [x: number, y: number, width: number, height: number]} */
    const cell = (row, column) => {
      const [x, y] = [Math.round(column * across), Math.round(row * down)];
      return [
        x,
        y,
        Math.round((column + 1) * across) - x - Number(across > 9),
        Math.round((row + 1) * down) - y - Number(down > 7),
      ];
    };
    for (let row = 0; row < this.#rows; row++) {
      for (let column = 0; column < this.#columns; column++) {
        const excess = times?.[this.#measure].excess[row][column] ?? 0;
        context.globalAlpha = excess < 0 ? 0 : 0.08 + 0.92 * Math.min(1, excess / (times?.usualStep || 1));
        paintBox(context, palette().accent, ...cell(row, column));
      }
    }
    context.globalAlpha = 1;
    for (const { row, column } of odd) paintOddCell(context, ...cell(row, column));
  }

  /**
   * @param {number} x
   * @param {number} y
   * @returns {Hit<RouteChanges> | null}
   */
  #hitAt(x, y) {
    const { clientWidth, clientHeight } = this.#canvas.element;
    /** @type {(share: number, count: number) => number} */
    const cellAt = (share, count) => clamp(Math.floor(share * count), 0, count - 1);
    const column = cellAt(x / clientWidth, this.#columns);
    const rowsNear = [0, -3, 3].map((slack) => cellAt((y + slack) / clientHeight, this.#rows));
    const odd = rowsNear
      .map((row) => this.#map.odd.find((cell) => cell.row === row && cell.column === column))
      .find(Boolean);
    if (!odd) return this.#timeHit(rowsNear[0], column);
    const tip = [h("b", `Rank ${odd.rank}, step ${odd.step}`), h("div", "Its order differs from the other ranks'.")];
    return { tip, target: stepRoute(odd.rank, odd.step) };
  }

  /**
   * @param {number} row
   * @param {number} column
   */
  #timeHit(row, column) {
    const { times, ranks, ranksPerRow, firstStep, endStep, stepsPerColumn } = this.#map;
    const members = ranks.slice(row * ranksPerRow, (row + 1) * ranksPerRow);
    const rank = times?.[this.#measure].rank[row][column] ?? members[0];
    const excess = times?.[this.#measure].excess[row][column] ?? 0;
    if (excess < 0) return null;
    const step = firstStep + column * stepsPerColumn;
    const steps = stepsPerColumn > 1 ? `steps ${step}–${Math.min(step + stepsPerColumn, endStep) - 1}` : `step ${step}`;
    const amount = excess ? `${formatDuration(excess)} a step longer` : "No longer";
    const comparison = times && [
      h("div", `${amount} ${MEASURES[this.#measure].toLowerCase()} than the median rank`),
      ranksPerRow > 1 && h("div.muted", `The slowest of ${formatRanks(members)}`),
    ];
    return { tip: [h("b", `Rank ${rank}, ${steps}`), comparison], target: stepRoute(rank, step) };
  }
}

/**
 * Large enough to see among a thousand ranks, and with a cross for those who cannot tell the colours apart.
 * @type {(context: CanvasRenderingContext2D, x: number, y: number, width: number, height: number) => void}
 */
function paintOddCell(context, x, y, width, height) {
  const [across, down] = [Math.max(width, 9), Math.max(height, 9)];
  const left = clamp(x + (width - across) / 2, 0, context.canvas.clientWidth - across);
  const top = clamp(y + (height - down) / 2, 0, context.canvas.clientHeight - down);
  paintBox(context, palette().error, left, top, across, down);
  context.beginPath();
  for (const slope of [-2.5, 2.5]) {
    context.moveTo(left + across / 2 - 2.5, top + down / 2 - slope);
    context.lineTo(left + across / 2 + 2.5, top + down / 2 + slope);
  }
  Object.assign(context, { strokeStyle: palette().surface, lineWidth: 1.3 });
  context.stroke();
}
