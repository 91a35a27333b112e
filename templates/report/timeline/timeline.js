// The timeline: the usual step, the step chart and the lanes, which show one viewport and follow the route.

import { LiveCanvas } from "../core/canvas.js";
import { notice } from "../core/cards.js";
import { debounced, segmented } from "../core/controls.js";
import { fill, h } from "../core/dom.js";
import { clamp } from "../core/numbers.js";
import { NO_SELECTION, eventRoute, go, remember, route, routeNumber, routeRank } from "../core/route.js";
import { isHeld, rankEntry, run } from "../core/run.js";
import { padded } from "./axis.js";
import { heatMap } from "./heat_map.js";
import { LaneList, MOST_OPEN_LANES, laneGroups } from "./lane_list.js";
import { executionRoute } from "./lane_routes.js";
import { loadLane } from "./load_lane.js";
import { paintRuler } from "./ruler.js";
import { awaitedRoute } from "./shared_calls.js";
import { stepChart } from "./step_chart.js";
import { NO_TARGET, locate, routeTarget, whatIsMissing } from "./targets.js";
import { listenForGestures, zoomToolbar } from "./timeline_controls.js";
import { usualStepRow } from "./usual_step.js";
import { onOtherAxis, openingViewport, overSteps, viewportOf } from "./viewports.js";

/**
 * @import { RouteChanges } from "../core/route.js"
 * @import { Axis, Viewport } from "./axis.js"
 * @import { HeatMap } from "./heat_map.js"
 * @import { Lane } from "./lane.js"
 * @import { Selected } from "./paint_track.js"
 */

const NARROWEST = { time: 500, order: 3 };

/** That of the route's rank, if it ran anything. */
function currentLane() {
  const entry = [rankEntry(routeRank()), ...run.ranks].find((each) => each.executions || run.hasEvents);
  return loadLane(entry?.number ?? run.firstRank);
}

/** @type {(axis: Axis) => Viewport | null} */
function givenViewport(axis) {
  const [from, to] = [routeNumber("from"), routeNumber("to")];
  return from !== null && to !== null && to > from && axis === route.axis ? { axis, from, to } : null;
}

export class Timeline {
  /** @type {Viewport} */
  viewport = { axis: "order", from: 0, to: 1 };
  /** @type {Selected} */
  selected = { rank: 0, target: NO_TARGET, graphRow: null, event: null };
  #lane;
  #lanes;
  #knownLanes;
  #ruler;
  #axes;
  #aboutRank = h("div");
  #missing = h("div");
  /** @type {HeatMap | null} */
  #heat = null;
  /** @type {ReturnType<typeof stepChart>} */
  #chart = null;
  #rememberSoon = debounced(() => this.element.isConnected && remember(this.#viewportRoute()), 250);

  /** @param {HTMLElement} box */
  static async mount(box) {
    const groups = laneGroups();
    /** @param {RouteChanges} changes */
    const onSameAxis = (changes) => go({ ...changes, axis: timeline.viewport.axis });
    const [lane, leading, heat] = await Promise.all([
      currentLane(),
      Promise.all(groups.slice(0, MOST_OPEN_LANES).map((group) => loadLane(group.filter(isHeld)[0]))),
      run.ranks.length > MOST_OPEN_LANES ? heatMap(onSameAxis) : null,
    ]);
    /** @type {Timeline} */
    const timeline = new Timeline(groups, lane, leading, heat);
    timeline.#showRank(lane);
    timeline.#showRoute();
    box.append(timeline.element);
    timeline.#lanes.refresh();
    timeline.#lanes.scrollToCurrent();
    return timeline;
  }

  /**
   * @param {number[][]} groups
   * @param {Lane} lane
   * @param {Lane[]} leading
   * @param {HeatMap | null} heat
   */
  constructor(groups, lane, leading, heat) {
    this.#lane = lane;
    this.#heat = heat;
    this.#knownLanes = new Set(leading);
    this.#lanes = new LaneList(this, groups);
    const ruler = h("canvas.ruler", { role: "img" });
    this.#ruler = new LiveCanvas(ruler, (context, width) => {
      // A rank that stopped in its first compile has no steps of its own.
      const lane = [this.#lane, ...this.#knownLanes].find((each) => each.steps) ?? this.#lane;
      const steps = paintRuler(context, width, this.viewport, lane, this.selected.target.step);
      ruler.ariaLabel = `In sight: ${steps.join(", ") || "no step"}`;
    });
    /** @type {Partial<Record<Axis, string>>} */
    const titles = {
      ...((run.hasEvents || run.ranks.some((rank) => rank.timed)) && { time: "Time" }),
      ...(run.ranks.some((rank) => rank.executions) && { order: "Order" }),
    };
    this.#axes = segmented("Axis", titles, "order", (axis) => {
      if (axis !== this.viewport.axis) this.#move(onOtherAxis(this.#lane, this.viewport));
    });
    this.element = h(
      "section.card.timeline",
      this.#missing,
      this.#aboutRank,
      heat?.element,
      h(
        "div.keep-in-sight",
        h("div.timeline-row.ruled", h("div.gutter", this.#axes.element), ruler),
        this.#lanes.element,
      ),
      zoomToolbar(this),
      run.timelineNotes.map((note) => h("p.footnote", note)),
    );
    listenForGestures(this, this.#lanes, ruler);
  }

  async followRoute() {
    const lane = await currentLane();
    const before = this.#place();
    if (lane !== this.#lane) this.#showRank(lane);
    const isFramed = this.#showRoute(before);
    this.#heat?.followRoute();
    this.#lanes.refresh();
    if (isFramed || before !== this.#place()) this.#lanes.scrollToCurrent();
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
   * @param {number} anchor The place this share of the way across stays put; by default the selection, or the middle.
   */
  zoom(factor, anchor = this.#selectionShare()) {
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
    go({ ...changes, ...this.#viewportRoute(), step: null });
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
    if (lane.first === lane.end) return;
    const { at } = this.selected.target;
    const position = this.#selectionPosition();
    const near = this.viewport.axis === "time" ? lane.indexAtTime(position) : lane.columns.indexAt(position);
    this.#stepTo(executionRoute(lane, clamp(at !== null && lane.holds(at) ? at + by : near, lane.first, lane.end - 1)));
  }

  /** @param {number} by */
  selectNextEvent(by) {
    const { events, rank } = this.#lane;
    if (!events || this.viewport.axis !== "time") return;
    const { event } = this.selected;
    const position = event ? events.positionFrom(event.row) + by : events.positionAt(this.#selectionPosition());
    this.#stepTo(eventRoute(rank.number, events.rows[clamp(position, 0, events.length - 1)]));
  }

  async followWait() {
    const changes = this.selected.event && (await awaitedRoute(this.selected.event));
    if (changes) this.select(changes);
  }

  /**
   * Keeps the zoom, and pans if need be.
   * @param {RouteChanges} changes
   */
  #stepTo(changes) {
    const { axis, from, to } = this.viewport;
    const [at, event] = [changes.at, changes.event].map((index) => (typeof index === "number" ? index : null));
    const spot = locate(this.#lane, { ...NO_TARGET, at, event }, axis);
    if (spot && (spot.to <= from || spot.from >= to)) this.pan((spot.from - (from + to) / 2) / (to - from));
    this.select(changes);
  }

  /** How far across the part of the selection that is in sight lies. */
  #selectionShare() {
    const { axis, from, to } = this.viewport;
    const spot = locate(this.#lane, this.selected.target, axis);
    if (!spot || spot.to < from || spot.from > to) return 0.5;
    const start = Math.max(spot.from, from);
    return ((spot.isFinal ? start : (start + Math.min(spot.to, to)) / 2) - from) / (to - from);
  }

  #selectionPosition() {
    const { from, to } = this.viewport;
    return from + this.#selectionShare() * (to - from);
  }

  /** @param {Lane} lane */
  #showRank(lane) {
    this.#knownLanes.add((this.#lane = lane));
    this.#chart = stepChart(lane, (first, last) => {
      if (lane.steps) this.#move(overSteps(lane.steps, this.viewport.axis, first, last));
    });
    fill(this.#aboutRank, usualStepRow(lane.rank), this.#chart?.element);
  }

  /** What is selected, as text to compare. */
  #place() {
    return JSON.stringify([this.selected.rank, this.selected.target]);
  }

  /**
   * Gives whether it chose a viewport for a link. That goes into the URL, which so holds the place without the link.
   * @param {string} [before] The place that was selected until now.
   */
  #showRoute(before) {
    const [lane, target] = [this.#lane, routeTarget()];
    const graphRow = lane.rank.graphs.find(({ name }) => name === route.graph)?.row ?? null;
    const event = (target.event === null ? null : lane.events?.ofRow(target.event)) ?? null;
    this.selected = { rank: lane.rank.number, target, graphRow, event };
    const axis = lane.usable(route.axis === "order" ? "order" : "time");
    const [asked, whole] = [givenViewport(axis), this.#extent(axis)];
    const given = asked && asked.from <= whole.to && asked.to >= whole.from ? asked : null;
    const missing = whatIsMissing(lane, target) ?? (asked && !given && `The run has no such stretch of its ${axis}.`);
    fill(this.#missing, missing && notice(missing));
    const spot = locate(lane, target, axis);
    const isNew = before !== undefined && before !== this.#place();
    const leadsAway = isNew && given && spot && (spot.to < given.from || spot.from > given.to);
    const framed = (!given || leadsAway) && viewportOf(lane, axis, target, [...this.#knownLanes]);
    this.#show(framed || (given ?? this.#defaultViewport(axis)));
    if (framed) remember(this.#viewportRoute());
    return Boolean(framed);
  }

  /** @type {(axis: Axis) => Viewport} */
  #defaultViewport(axis) {
    // Choosing a graph in a table, or closing the panel, leaves the viewport as it is.
    if (route.rank !== undefined && this.element.isConnected) return this.viewport;
    const opening = openingViewport(this.#lane, [...this.#knownLanes]);
    return !route.axis || opening.axis === axis ? opening : onOtherAxis(this.#lane, opening);
  }

  #viewportRoute() {
    const { axis, from, to } = this.viewport;
    const digits = axis === "time" ? 0 : 2;
    return { axis, from: Number(from.toFixed(digits)), to: Number(to.toFixed(digits)) };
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
