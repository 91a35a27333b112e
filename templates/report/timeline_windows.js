// Which stretch of an axis to show. Each function gives [from, to].

const OPENING_STEPS = 6;
const MOST_OPENING_EXECUTIONS = 300;

function padded([from, to], share = 0.015) {
  const margin = (to - from || 1) * share;
  return [from - margin, to + margin];
}

function openingView(lane) {
  const spot = openingSpot();
  if (!lane.holds(spot?.index)) return steadyView(lane);
  const axis = lane.times ? spot.axis : "order";
  return { axis, window: windowRound(lane, axis, spot.index) };
}

/** A compile takes seconds and a step milliseconds, so this shows steps without one. */
function steadyView(lane) {
  if (!lane.times) return { axis: "order", window: windowRound(lane, "order", lane.offset, 20) };
  const [first, end] = steadyExecutions(lane);
  if (end - first < Math.min(4, lane.end - lane.offset) || lane.timeOf(first).duration === null) {
    return { axis: "order", window: padded([lane.offset, Math.min(lane.end, lane.offset + 40)]) };
  }
  return { axis: "time", window: padded([lane.timeOf(first).start, closedEnd(lane, end - 1)], 0.03) };
}

/** The end of the longest stretch of executions that no compile interrupts, cut to a few whole steps. */
function steadyExecutions(lane) {
  const [keptFirst] = lane.kept.at(-1);
  const cuts = lane.spans.map((span) => span.index).filter((index) => index > lane.offset + keptFirst);
  const edges = [lane.offset + keptFirst, ...cuts, lane.end];
  const stretches = edges.slice(1).map((end, at) => [edges[at], end]);
  const [first, end] = stretches.reduce((best, each) => (each[1] - each[0] >= best[1] - best[0] ? each : best));
  const last = lane.stepOf(end - 1);
  if (last === null) return [Math.max(first, end - 40), end];
  const starts = Array.from({ length: OPENING_STEPS }, (_, back) => lane.stepSpan(last - back, "order")[0]);
  const start = starts.findLast(
    (index, back) => index >= first && (back === 0 || end - index <= MOST_OPENING_EXECUTIONS),
  );
  return [start ?? first, end];
}

/** An execution that never returned lasts for the rest of the run, which would dwarf all before it. */
function closedEnd(lane, index) {
  const time = lane.timeOf(index);
  return time?.duration == null ? lane.timeNear(index) : time.end;
}

/** An execution with about two steps on either side. */
function windowRound(lane, axis, index, reach) {
  reach ??= clamp(2 * (lane.rank.steps?.usual?.calls ?? 4), 4, 40);
  let [first, last] = [Math.max(lane.offset, index - reach), Math.min(lane.end - 1, index + reach)];
  if (axis === "order") return padded([first, Math.max(last + 1, first + 8)]);
  for (const span of lane.spans) {
    if (span.index > first && span.index <= index) first = span.index;
    if (span.index > index && span.index <= last) last = span.index - 1;
  }
  const [from, to] = [lane.timeNear(first), closedEnd(lane, last)];
  const length = Math.max(to - from || 4 * lane.graphAt(index).median, 1e4);
  // Room for a bit of the compile that came just before, and for the step that other ranks went on to.
  const before = lane.spans.some((span) => span.index === index) ? 0.3 : 0.03;
  const after = last === lane.end - 1 && lane.ended === false ? 0.8 : 0.03;
  return [from - before * length, from + (1 + after) * length];
}

function stepsWindow(lane, axis, first, last) {
  const [from, to] = [lane.stepSpan(first, axis)[0], lane.stepSpan(last, axis)[1]];
  return padded(axis === "order" && to - from < 4 ? [from - 2, to + 2] : [from, to], 0.03);
}

/** The same executions on the other axis. */
function onOtherAxis(lane, { axis, from, to }) {
  if (!lane.times) return lane.extent(axis === "time" ? "order" : "time") ?? [0, 1];
  if (axis === "order")
    return padded(
      [lane.timeNear(Math.ceil(from)), closedEnd(lane, clamp(Math.floor(to) - 1, lane.offset, lane.end - 1))],
      0.03,
    );
  const [first, end] = [lane.indexAtTime(from), lane.indexAtTime(to)];
  return padded(end - first < 4 ? [first - 2, end + 2] : [first, end]);
}
