// The timeline: the usual step, the step chart and the lanes, which show one viewport and follow the route.

import { LiveCanvas } from "../core/canvas.js";
import { debounced, segmented } from "../core/controls.js";
import { fill, h } from "../core/dom.js";
import { clamp } from "../core/numbers.js";
import { NO_SELECTION, go, remember, route, routeNumber, routeRank } from "../core/route.js";
import { rankEntry, run } from "../core/run.js";
import { padded } from "./axis.js";
import { heatMap } from "./heat_map.js";
import { executionRoute } from "./lane_hit.js";
import { LaneList, MOST_OPEN_LANES, laneGroups } from "./lane_list.js";
import { loadLane } from "./load_lane.js";
import { paintRuler } from "./ruler.js";
import { stepChart } from "./step_chart.js";
import { usualStepRow } from "./step_sequence.js";
import { listenForGestures, zoomToolbar } from "./timeline_controls.js";
import { aroundExecution, onOtherAxis, openingViewport, overSteps } from "./viewports.js";

/**
 * @import { RouteChanges } from "../core/route.js"
 * @import { Axis, Viewport } from "./axis.js"
 * @import { Lane } from "./lane.js"
 * @import { Selected } from "./paint_track.js"
 */

const NARROWEST = { time: 500, order: 3 };

/** That of the route's rank, if it ran anything. */
function currentLane() {
  const entry = [rankEntry(routeRank()), ...run.ranks].find((each) => each.executions);
  return loadLane(entry?.number ?? run.firstRank);
}

export class Timeline {
  /** @type {Viewport} */
  viewport = { axis: "order", from: 0, to: 1 };
  /** @type {Selected} */
  selected = { rank: 0, index: null, graphRow: null };
  #lane;
  #lanes;
  #knownLanes;
  #ruler;
  #axes;
  #aboutRank = h("div");
  /** @type {ReturnType<typeof stepChart>} */
  #chart = null;
  #rememberSoon = debounced(() => this.element.isConnected && remember(this.#viewportRoute()), 250);

  /** @param {HTMLElement} box */
  static async mount(box) {
    const groups = laneGroups();
    const [lane, leading, heat] = await Promise.all([
      currentLane(),
      Promise.all(groups.slice(0, MOST_OPEN_LANES).map(([number]) => loadLane(number))),
      run.ranks.length > MOST_OPEN_LANES ? heatMap() : null,
    ]);
    const timeline = new Timeline(groups, lane, leading, heat);
    timeline.#showRank(lane);
    timeline.#showRoute();
    box.append(timeline.element);
    timeline.#lanes.refresh();
    return timeline;
  }

  /**
   * @param {number[][]} groups
   * @param {Lane} lane
   * @param {Lane[]} leading
   * @param {HTMLElement | null} heat
   */
  constructor(groups, lane, leading, heat) {
    this.#lane = lane;
    this.#knownLanes = new Set(leading);
    this.#lanes = new LaneList(this, groups);
    const ruler = h("canvas.ruler", { "aria-hidden": true });
    this.#ruler = new LiveCanvas(ruler, (context, width) => paintRuler(context, width, this.viewport, this.#lane));
    /** @type {Partial<Record<Axis, string>>} */
    const titles = run.ranks.some((rank) => rank.timed) ? { time: "Time", order: "Order" } : { order: "Order" };
    this.#axes = segmented("Axis", titles, "order", (axis) => {
      if (axis !== this.viewport.axis) this.#move(onOtherAxis(this.#lane, this.viewport));
    });
    this.element = h(
      "section.card.timeline",
      this.#aboutRank,
      heat,
      h("div.timeline-row.ruled", h("div.gutter", this.#axes.element), ruler),
      this.#lanes.element,
      zoomToolbar(this),
      run.timelineNotes.map((note) => h("p.footnote", note)),
    );
    listenForGestures(this, this.#lanes, ruler);
  }

  async followRoute() {
    const lane = await currentLane();
    if (lane !== this.#lane) this.#showRank(lane);
    this.#showRoute();
    this.#lanes.refresh();
  }

  showAll() {
    const { axis } = this.viewport;
    this.#move({ axis, ...this.#extent(axis) });
  }

  /** @param {number} share Of the width. */
  pan(share) {
    const { axis, from, to } = this.viewport;
    this.#move({ axis, from: from + share * (to - from), to: to + share * (to - from) });
  }

  /**
   * @param {number} factor
   * @param {number} anchor The place this share of the way across stays put.
   */
  zoom(factor, anchor = 0.5) {
    const { axis, from, to } = this.viewport;
    const length = Math.max((to - from) * factor, NARROWEST[axis]);
    const start = from + anchor * (to - from - length);
    this.#move({ axis, from: start, to: start + length });
  }

  /**
   * Leaves the viewport as it is.
   * @param {RouteChanges} changes
   */
  select(changes) {
    go({ ...changes, ...this.#viewportRoute() });
  }

  /** @param {number} rank */
  selectRank(rank) {
    this.select({ ...NO_SELECTION, rank });
  }

  /** @param {number} by */
  selectNextRank(by) {
    const numbers = [...new Set(this.#lanes.rows.map((row) => row.number))];
    this.selectRank(numbers[clamp(numbers.indexOf(routeRank()) + by, 0, numbers.length - 1)]);
  }

  /** @param {number} by */
  selectNextExecution(by) {
    const lane = this.#lane;
    const { axis, from, to } = this.viewport;
    const selected = routeNumber("at");
    const middle = axis === "time" ? lane.indexAtTime((from + to) / 2) : Math.floor((from + to) / 2);
    const index = clamp(selected !== null && lane.holds(selected) ? selected + by : middle, lane.first, lane.end - 1);
    const position = axis === "time" ? lane.timeNear(index) : index + 0.5;
    if (position < from || position > to) this.pan((position - (from + to) / 2) / (to - from));
    this.select(executionRoute(lane, index));
  }

  /** @param {Lane} lane */
  #showRank(lane) {
    this.#knownLanes.add((this.#lane = lane));
    this.#chart = stepChart(lane, (first, last) => {
      if (lane.steps) this.#move(overSteps(lane.steps, this.viewport.axis, first, last));
    });
    fill(this.#aboutRank, usualStepRow(lane.rank), this.#chart?.element);
  }

  #showRoute() {
    const { rank } = this.#lane;
    const graph = rank.graphs.find(({ name }) => name === route.graph);
    this.selected = { rank: rank.number, index: routeNumber("at"), graphRow: graph?.row ?? null };
    this.#show(this.#routeViewport());
  }

  /** @returns {Viewport} */
  #routeViewport() {
    const lane = this.#lane;
    const axis = route.axis === "order" || !lane.times ? "order" : "time";
    const [from, to, index, step] = [routeNumber("from"), routeNumber("to"), routeNumber("at"), routeNumber("step")];
    const steps = lane.stepsOn(axis);
    if (from !== null && to !== null && to > from && axis === route.axis) return { axis, from, to };
    if (index !== null && lane.holds(index)) return aroundExecution(lane, axis, index);
    if (step !== null && steps) return overSteps(steps, axis, Math.floor(step) - 1, Math.floor(step) + 1);
    // Choosing a graph in a table, or closing the panel, leaves the viewport as it is.
    if (route.rank !== undefined && this.element.isConnected) return this.viewport;
    const opening = openingViewport(lane);
    return !route.axis || opening.axis === axis ? opening : onOtherAxis(lane, opening);
  }

  #viewportRoute() {
    const { axis, from, to } = this.viewport;
    const digits = axis === "time" ? 0 : 2;
    return { axis, from: Number(from.toFixed(digits)), to: Number(to.toFixed(digits)), step: null };
  }

  /** @param {Axis} axis */
  #extent(axis) {
    const extents = [...this.#knownLanes, ...this.#lanes.loaded.values()].flatMap((lane) => lane?.extent(axis) ?? []);
    return padded(Math.min(...extents.map(({ from }) => from)), Math.max(...extents.map(({ to }) => to)));
  }

  /** @param {Viewport} viewport */
  #show({ axis, from, to }) {
    const extra = Math.max(0, NARROWEST[axis] - (to - from)) / 2;
    this.viewport = { axis, from: from - extra, to: to + extra };
    this.#axes.press(axis);
    this.#lanes.canvas.redraw();
    this.#ruler.redraw();
    this.#chart?.frame(this.viewport);
  }

  /**
   * A change by the user. The run stays in sight.
   * @param {Viewport} wanted
   */
  #move({ axis, from, to }) {
    const whole = this.#extent(axis);
    const shown = this.viewport.axis === axis ? this.viewport.to - this.viewport.from : 0;
    const length = Math.min(to - from, Math.max(whole.to - whole.from, shown));
    const tooWide = length >= whole.to - whole.from && length < to - from;
    const start = tooWide ? whole.from : clamp(from, whole.from - length / 2, whole.to - length / 2);
    this.#show({ axis, from: start, to: start + length });
    this.#rememberSoon();
  }
}
