// One rank's executions, other events, compiles and marks on both axes. Indexes count from the start of the run.

import { graphTitle } from "../core/badges.js";
import { lastOf, memoised } from "../core/collections.js";
import { clamp, firstIndex } from "../core/numbers.js";
import { run } from "../core/run.js";
import { CallTimes } from "./call_times.js";
import { OUTCOMES } from "./lane_events.js";
import { orderTrack, timeTracks } from "./tracks.js";

/**
 * @import { Compile, Rank } from "../core/rank.js"
 * @import { Axis, Interval } from "./axis.js"
 * @import { DeviceTimes } from "./device_times.js"
 * @import { LaneEvents } from "./lane_events.js"
 * @import { LaneSteps } from "./lane_steps.js"
 * @import { OrderColumns } from "./order_columns.js"
 */

/**
 * A stretch of compile time. `index` is that of the next execution, where there are times to tell.
 * @typedef {{ name: string, start: number, end: number, compile: Compile, index: number | null }} CompileSpan
 */

export class Lane {
  #order;

  /**
   * @param {Rank} rank
   * @param {{ graphs: Uint32Array, outcomes: Uint8Array }} order
   * @param {OrderColumns} columns
   * @param {Float64Array[] | null} timeColumns
   * @param {LaneSteps | null} steps
   * @param {LaneEvents | null} events
   * @param {DeviceTimes | null} device
   */
  constructor(rank, order, columns, timeColumns, steps, events, device) {
    const data = rank.lane;
    this.#order = order;
    this.rank = rank;
    this.columns = columns;
    this.steps = steps;
    this.events = events;
    this.device = device;
    this.stalls = data.stalls;
    this.finalStall = data.stalls.find((stall) => stall.isFinal) ?? null;
    this.first = data.offset;
    this.end = data.offset + order.graphs.length;
    this.graphs = data.graphOf.map((position) => rank.graphs[position]);
    this.graphsWithNamesakes = new Set(
      [...Map.groupBy(this.graphs, graphTitle).values()].filter((alike) => alike.length > 1).flat(),
    );
    /** @type {CallTimes | null} */
    this.times =
      data.times &&
      timeColumns &&
      new CallTimes(data, data.times.start, timeColumns, (index) => this.outcomeAt(index) === "open");
    this.timed = Boolean(this.times ?? events);
    /** When a rank that did not exit last showed life. */
    this.lostAt = data.ended === false ? data.lastSeen : null;
    this.spans = this.#compileSpans();
    this.tracks = {
      time: this.times ? timeTracks(this.times, 2 * data.tick) : [],
      order: [orderTrack(this.first, this.end, columns)],
    };
    /** @type {(axis: Axis) => Interval | null} From the first thing on an axis to the last. */
    this.extent = memoised((axis) => (axis === "time" ? this.#timeExtent() : this.#orderExtent()));
  }

  /** @param {number} index */
  graphAt(index) {
    return this.graphs[this.#order.graphs[index - this.first]];
  }

  /** @param {number} index */
  outcomeAt(index) {
    return OUTCOMES[this.#order.outcomes[index - this.first]];
  }

  /** @param {number} index */
  holds(index) {
    return Number.isInteger(index) && index >= this.first && index < this.end;
  }

  /**
   * Null where the times were not recorded or were left out.
   * @param {number} index
   */
  timeOf(index) {
    return this.times?.of(index) ?? null;
  }

  /**
   * This axis, unless the lane has nothing on it.
   * @param {Axis} axis
   * @returns {Axis}
   */
  usable(axis) {
    return !this.timed ? "order" : this.first === this.end ? "time" : axis;
  }

  /**
   * The latest one.
   * @param {number} row
   */
  stallInEvent(row) {
    return this.stalls.find((stall) => stall.event === row);
  }

  /**
   * When the next execution or compile starts.
   * @param {number} time
   */
  nextBarAfter(time) {
    const execution = this.timeOf(this.indexAtTime(time))?.start;
    return Math.min(execution ?? Infinity, this.spans.find(({ start }) => start >= time)?.start ?? Infinity);
  }

  /**
   * The steps, if they can be placed on this axis.
   * @param {Axis} axis
   */
  stepsOn(axis) {
    return axis === "order" || this.steps?.times ? this.steps : null;
  }

  /**
   * @param {number} mark Its position among the rank's marks.
   * @param {Axis} axis
   */
  markPosition(mark, axis) {
    const { time, index } = this.rank.lane.marks[mark];
    return axis === "time" ? time : this.columns.of(this.first + index);
  }

  /**
   * The first mark at or after a place on an axis.
   * @param {number} position
   * @param {Axis} axis
   */
  nextMark(position, axis) {
    return firstIndex(this.rank.lane.marks.length, (mark) => this.markPosition(mark, axis) >= position);
  }

  /**
   * The first execution that starts at or after `time`; to the step, where its own time was left out.
   * @param {number} time
   */
  indexAtTime(time) {
    if (!this.times) return this.first;
    const { indexes, starts } = this.times;
    const row = firstIndex(starts.length, (at) => starts[at] >= time);
    if (row === starts.length) return this.end;
    const [earliest, latest] = [row ? indexes[row - 1] + 1 : this.first, indexes[row]];
    const steps = this.stepsOn("time");
    if (earliest === latest || !steps) return latest;
    return clamp(steps.executions(steps.nearest(time, "time")).from, earliest, latest);
  }

  /**
   * When an execution started, or else its step, or else the next execution that has a time.
   * @param {number} index
   */
  timeNear(index) {
    const held = clamp(index, this.first, this.end - 1);
    const time = this.timeOf(held);
    if (time) return time.start;
    const step = this.steps?.stepOf(held) ?? null;
    if (step !== null && this.steps?.times) return this.steps.interval(step, "time").from;
    return this.times?.starts[this.times.rowFrom(held)] ?? 0;
  }

  /**
   * The stretches of time whose executions are summarised.
   * @returns {Interval[]}
   */
  summarised() {
    const { kept } = this.rank.lane;
    return kept.slice(1).flatMap(({ first }, at) => {
      const [before, after] = [this.timeOf(this.first + kept[at].end - 1), this.timeOf(this.first + first)];
      return before && after ? [{ from: before.end, to: after.start }] : [];
    });
  }

  /** @returns {CompileSpan[]} */
  #compileSpans() {
    const { spans, lastSeen } = this.rank.lane;
    const placed = spans.map(({ name, start, duration, compile }) => ({
      name,
      start,
      end: duration === null ? Math.max(start, lastSeen ?? start) : start + duration,
      compile: this.rank.compiles[compile],
      index: this.times ? this.indexAtTime(start) : null,
    }));
    return placed.sort((one, other) => one.start - other.start);
  }

  #orderExtent() {
    return this.end > this.first ? { from: this.columns.of(this.first), to: this.columns.of(this.end - 1) + 1 } : null;
  }

  #timeExtent() {
    const stepTimes = this.steps?.times;
    const tracks = [...this.tracks.time, ...Object.values(this.events?.tracks ?? {})];
    if (this.device) tracks.push(this.device.track);
    const edges = [
      ...this.spans.slice(0, this.first > 0 ? 0 : 1).flatMap((span) => [span.start, span.end]),
      ...this.spans.filter((span) => span.compile.status === "unfinished").map((span) => span.end),
      ...tracks.flatMap((track) => (track.length ? [track.start(0), track.end(track.length - 1)] : [])),
      ...(stepTimes ? [stepTimes.starts[0], lastOf(stepTimes.ends)] : []),
      ...(this.lostAt !== null && !run.someSteps ? [this.rank.lane.silentUntil ?? this.lostAt] : []),
    ];
    return edges.length ? { from: Math.min(...edges), to: Math.max(...edges) } : null;
  }
}
