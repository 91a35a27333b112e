// One rank's executions and steps, unpacked. lanes.py writes them. Indexes here count from the start of the run.

const OUTCOMES = ["open", "returned", "raised", "unknown"];
const MOST_TRACKS = 3;

const readOrder = memoised(async (name) => {
  const [graphs, outcomes] = await readColumns(name);
  return { graphs: Uint32Array.from(graphs), outcomes: Uint8Array.from(outcomes) };
});
const readStepBounds = memoised(async (name) => runningSum((await readColumns(name))[0]));

const loadLane = memoised(async (number) => {
  const rank = await loadRank(number);
  const { order, times, steps } = rank.lane;
  const parts = [
    readOrder(order),
    times && readColumns(times),
    steps && readStepBounds(steps.bounds),
    steps?.times && readColumns(steps.times),
  ];
  return new Lane(rank, ...(await Promise.all(parts)));
});

function graphsWithNamesakes(graphs) {
  return new Set([...Map.groupBy(graphs, graphTitle).values()].filter((alike) => alike.length > 1).flat());
}

class Lane {
  constructor(rank, order, times, stepBounds, stepTimes) {
    Object.assign(this, rank.lane, { rank, order, stepBounds });
    this.end = this.offset + order.graphs.length;
    this.graphs = this.graphOf.map((position) => rank.graphs[position]);
    this.recompiled = graphsWithNamesakes(this.graphs);
    this.times = times && this.unpackTimes(times);
    this.stepRows = stepTimes && this.unpackSteps(stepTimes);
    this.stepCount = stepBounds ? stepBounds.length - 1 : 0;
    this.spans = this.spans
      .map(([name, start, length, compile]) => ({
        name,
        start,
        end: length == null ? Math.max(start, this.lastSeen) : start + length,
        compile,
      }))
      .sort((one, other) => one.start - other.start);
    for (const span of this.spans) span.index = this.times ? this.indexAtTime(span.start) : null;
    this.tracks = { time: this.times ? this.timeTracks() : [], order: [this.orderTrack()] };
    this.extent = memoised((axis) => this.measure(axis));
  }

  graphAt = (index) => this.graphs[this.order.graphs[index - this.offset]];
  outcomeAt = (index) => OUTCOMES[this.order.outcomes[index - this.offset]];
  holds = (index) => Number.isInteger(index) && index >= this.offset && index < this.end;

  unpackTimes([pauses, lengths, threads]) {
    const [indexes, starts, ends] = [0, 1, 2].map(() => new Float64Array(pauses.length));
    let [row, clock] = [0, 0];
    for (const [first, end] of this.kept) {
      for (let index = first + this.offset; index < end + this.offset; index++, row++) {
        indexes[row] = index;
        starts[row] = this.start + (clock += pauses[row]) * this.tick;
        clock += lengths[row];
        const open = lengths[row] < 0 && this.outcomeAt(index) === "open";
        ends[row] = Math.max(starts[row], open ? this.lastSeen : starts[row] + lengths[row] * this.tick);
      }
    }
    return { indexes, starts, ends, lengths, threads: runningSum(threads) };
  }

  unpackSteps([slack, ...shares]) {
    const [graphs, between, compiling] = shares.map((column) => column.map((ticks) => ticks * this.tick));
    const [starts, ends] = [new Float64Array(slack.length), new Float64Array(slack.length)];
    for (let row = 0, clock = this.steps.start; row < slack.length; row++) {
      starts[row] = clock += slack[row] * this.tick;
      ends[row] = clock += graphs[row] + between[row] + compiling[row];
    }
    return { starts, ends, graphs, between, compiling, stride: this.steps.stride, length: slack.length };
  }

  /** A track is a row of bars that do not overlap; `covered(n)` is the length of the first n together. */
  orderTrack() {
    const index = (bar) => this.offset + bar;
    return {
      length: this.end - this.offset,
      index,
      start: index,
      end: (bar) => index(bar) + 1,
      covered: (bars) => bars,
    };
  }

  /** A call that starts while another runs, nested or on another thread, goes on a later track. */
  timeTracks() {
    const { indexes, starts, ends } = this.times;
    const tracks = [];
    for (let row = 0; row < starts.length; row++) {
      let level = 0;
      while (
        level < MOST_TRACKS - 1 &&
        level < tracks.length &&
        ends[tracks[level].at(-1)] > starts[row] + 2 * this.tick
      )
        level++;
      (tracks[level] ??= []).push(row);
    }
    return tracks.map((rows) => {
      const sums = new Float64Array(rows.length + 1);
      rows.forEach((row, bar) => (sums[bar + 1] = sums[bar] + ends[row] - starts[row]));
      const of = (column) => (bar) => column[rows[bar]];
      return {
        length: rows.length,
        index: of(indexes),
        start: of(starts),
        end: of(ends),
        covered: (bars) => sums[bars],
      };
    });
  }

  /** { start, end, duration, thread }, or null where the times were not recorded or were left out. */
  timeOf(index) {
    if (!this.times) return null;
    const { indexes, starts, ends, lengths, threads } = this.times;
    const row = firstIndex(indexes.length, (at) => indexes[at] >= index);
    if (indexes[row] !== index) return null;
    return {
      start: starts[row],
      end: ends[row],
      duration: lengths[row] < 0 ? null : ends[row] - starts[row],
      thread: threads[row],
    };
  }

  /** The first execution that starts at or after `time`; to the step, where its own time was left out. */
  indexAtTime(time) {
    const { indexes, starts } = this.times;
    const row = firstIndex(starts.length, (at) => starts[at] >= time);
    if (row === starts.length) return this.end;
    const [earliest, latest] = [row ? indexes[row - 1] + 1 : this.offset, indexes[row]];
    if (earliest === latest || !this.stepRows) return latest;
    return clamp(this.stepSpan(this.stepAt(time, "time"), "order")[0], earliest, latest);
  }

  /** When an execution started, or else its step. */
  timeNear(index) {
    index = clamp(index, this.offset, this.end - 1);
    return (
      this.timeOf(index)?.start ?? (this.stepRows ? this.stepSpan(this.stepAt(index, "order"), "time")[0] : this.start)
    );
  }

  /** The step of an execution; null in the warm-up. */
  stepOf(index) {
    return this.stepCount && index - this.offset >= this.stepBounds[0] ? this.stepAt(index, "order") : null;
  }

  hasSteps = (axis) => (axis === "time" ? Boolean(this.stepRows) : this.stepCount > 0);

  /** The step nearest to a place on an axis. */
  stepAt(position, axis) {
    const { starts, stride, length } = this.stepRows ?? {};
    const passed =
      axis === "time"
        ? (firstIndex(length, (row) => starts[row] > position) - 1) * stride
        : firstIndex(this.stepCount, (step) => this.stepBounds[step] + this.offset > position) - 1;
    return this.steps.first + Math.max(passed, 0);
  }

  stepSpan(step, axis) {
    const at = clamp(step - this.steps.first, 0, this.stepCount - 1);
    if (axis === "order") return [this.offset + this.stepBounds[at], this.offset + this.stepBounds[at + 1]];
    const row = Math.floor(at / this.stepRows.stride);
    return [this.stepRows.starts[row], this.stepRows.ends[row]];
  }

  /** From the first thing on an axis to the last; null if there is nothing. */
  measure(axis) {
    if (axis === "order") return this.end > this.offset ? [this.offset, this.end] : null;
    const spans = this.offset > 0 ? [] : this.spans.slice(0, 1);
    const edges = [
      ...spans.flatMap((span) => [span.start, span.end]),
      ...this.spans.filter((span) => this.rank.compiles[span.compile].status === "unfinished").map((span) => span.end),
      ...this.tracks.time.flatMap((track) => [track.start(0), track.end(track.length - 1)]),
      ...(this.stepRows ? [this.stepRows.starts[0], this.stepRows.ends.at(-1)] : []),
      ...(this.ended === false && this.lastSeen != null && !run.someSteps ? [this.lastSeen] : []),
    ];
    return edges.length ? [Math.min(...edges), Math.max(...edges)] : null;
  }

  /** The stretches of time whose executions are summarised. */
  summarised() {
    const between = ([first], at) => [
      this.timeOf(this.offset + this.kept[at][1] - 1).end,
      this.timeOf(this.offset + first).start,
    ];
    return this.kept.slice(1).map(between);
  }
}
