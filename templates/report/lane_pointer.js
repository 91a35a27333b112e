// What is under the pointer in a lane, and what to say about it.

const POINTER_REACH = 4;

/** { tip, route } for the thing at `position`, `y` pixels down the lane; `pixel` is one pixel's length on the axis. */
function laneHit(lane, axis, position, y, pixel) {
  const reach = POINTER_REACH * pixel;
  const markAt = (mark) => (axis === "time" ? mark[1] : lane.offset + mark[2]);
  const mark = lane.marks[firstIndex(lane.marks.length, (at) => markAt(lane.marks[at]) >= position - reach)];
  if (mark && y < 13 && markAt(mark) <= position + reach)
    return { tip: [h("b", mark[0]), h("div.muted", `mark at ${formatMoment(mark[1])}`)] };
  const tick =
    axis === "order" &&
    y > BAR_TOP + BAR_HEIGHT - 3 &&
    lane.spans.find(({ index }) => index !== null && Math.abs(index - position) <= reach);
  if (tick) return compileHit(lane, tick);
  const index = executionAt(lane, axis, position, y, reach);
  if (index !== null) return { tip: executionTip(lane, index), route: executionRoute(lane, index) };
  if (axis === "order") return null;
  const span = lane.spans.findLast(({ start, end }) => start - pixel <= position && position <= end + pixel);
  if (span) return compileHit(lane, span);
  if (!lane.stepRows || !lane.summarised().some(([start, end]) => start <= position && position <= end)) return null;
  const row = (lane.stepAt(position, "time") - lane.steps.first) / lane.stepRows.stride;
  return { tip: [stepTip(lane, row), h("div.muted", "Summarised. The order axis has each execution.")] };
}

function executionAt(lane, axis, position, y, reach) {
  let best = { distance: reach, index: null };
  lane.tracks[axis].forEach((track, level) => {
    if (level && y < BAR_TOP + trackInset(level)) return;
    const next = firstIndex(track.length, (bar) => track.start(bar) > position);
    for (const bar of [next, next - 1].filter((each) => each >= 0 && each < track.length)) {
      const distance = Math.max(0, track.start(bar) - position, position - track.end(bar));
      if (distance <= best.distance) best = { distance, index: track.index(bar) };
    }
  });
  return best.index;
}

const executionRoute = (lane, index) => ({ ...graphRoute(lane.rank.number, lane.graphAt(index).name), at: index });

/** Such as ["step 5", "execution 23", "at 4.120 s", "took 1.3 ms"]. */
function executionFacts(lane, index) {
  const [time, step, outcome] = [lane.timeOf(index), lane.stepOf(index), lane.outcomeAt(index)];
  const verb = lane.graphAt(index).launch ? "launch took" : "took";
  return [
    step === null ? lane.stepCount > 0 && "warm-up" : `step ${step}`,
    `execution ${formatNumber(index)}`,
    time && `at ${formatMoment(time.start, 1e3)}`,
    time?.duration != null && `${verb} ${formatDuration(time.duration)}`,
    outcome === "open" && `never returned${time ? ` (open for ${formatDuration(time.end - time.start)})` : ""}`,
    outcome === "raised" && "raised",
  ].filter(Boolean);
}

function executionTip(lane, index) {
  const graph = lane.graphAt(index);
  const thread = lane.timeOf(index)?.thread;
  const identity = [
    `rank ${lane.rank.number}`,
    graph.name,
    graph.id,
    formatPlace(graph),
    thread >= 0 && `thread ${thread}`,
  ];
  const spot = run.spots.find((each) => each.rank === lane.rank.number && each.index === index);
  return [
    h("div", swatch(graph), h("b", graph.label), ` · ${graph.kind}`),
    h("div", executionFacts(lane, index).join(" · ")),
    h("div.muted", joined(identity, " · ")),
    spot && h(`div.${spot.severity}`, `Finding: ${spot.kind}`),
  ];
}

function compileHit(lane, span) {
  const compile = lane.rank.compiles[span.compile];
  const facts = [
    compile.id,
    compile.status,
    compile.cache && `cache ${compile.cache}`,
    formatDuration(span.end - span.start),
  ];
  const tip = [h("div", `${span.name} `, h("b", compile.label)), h("div.muted", joined(facts, " · "))];
  return { tip, route: compileRoute(lane.rank.number, span.compile) };
}

const stepShares = (graphs, between, compiling) => [
  ["in graphs", graphs, "in-graphs"],
  ["between graphs", between, "between"],
  ["compiling", compiling, "compiling"],
];

function stepTip(lane, row) {
  const { starts, ends, graphs, between, compiling } = lane.stepRows;
  const parts = stepShares(graphs[row], between[row], compiling[row]).filter(([, amount]) => amount > 0);
  return [
    h("div", h("b", capitalised(stepRowName(lane, row))), ` ${formatDuration(ends[row] - starts[row])}`),
    shareLegend(parts, formatDuration),
  ];
}
