// The Steps view: the usual step once, the steps that differ, and where the time went.

const MOST_CHIPS_IN_A_ROW = 12;

views.steps = {
  title: "Steps",
  applies: () => run.hasSteps,
  key: routeRank,
  async render(box) {
    const lane = await loadLane(routeRank());
    const { rank } = lane;
    const { steps } = rank;
    const heading = h(
      "div.toolbar",
      h("h2", "The usual step"),
      h("span.muted", steps && stepOrigin(steps)),
      h("span.spacer"),
      rankChooser(rank.number),
    );
    if (!steps) return void box.append(card(null, heading, h("p.empty", "No steps were found on this rank.")));
    const heat = run.heatMap && (await heatMap());
    fill(
      box,
      card(null, heading, steps.usual && patternRow(rank, steps.usual, true), heat),
      card(
        "Steps that differ",
        steps.others.map((pattern) => patternRow(rank, pattern, false)),
        otherPatternsNote(steps),
      ),
      lane.stepRows && card(null, stepTimesTable(lane)),
    );
  },
};

function stepOrigin({ marked, warmUp }) {
  const source = marked ? "Steps are marked by graphtrace.step()" : "Steps are inferred from the repeating order";
  return warmUp ? `${source}; ${formatCount(warmUp, "execution")} came before the first.` : `${source}.`;
}

function otherPatternsNote({ others, morePatterns }) {
  if (!others.length) return h("p.empty", "Every step runs the same functions in the same order.");
  return (
    morePatterns > 0 &&
    h("p.footnote", `${formatCount(morePatterns, "more kind")} of step; --steps A:B shows those of any part.`)
  );
}

/** A sequence holds graphs' positions, and [times, sequence] for what repeats. */
function sequenceChips(rank, sequence, timed) {
  return sequence.map((item) => {
    if (Array.isArray(item))
      return h("span.repeat", sequenceChips(rank, item[1], timed), h("b", `× ${formatNumber(item[0])}`));
    const graph = rank.graphs[item];
    const time =
      timed &&
      graph.median != null &&
      h("span.muted", { title: graph.launch ? LAUNCH_HINT : "Median" }, formatDuration(graph.median));
    return graphChip(rank, graph, time);
  });
}

function patternRow(rank, pattern, usual) {
  const change = (verb, graphs) =>
    graphs.length > 0 &&
    `${verb} ${graphs.map(([at, times]) => graphTitle(rank.graphs[at]) + (times > 1 ? ` × ${times}` : "")).join(", ")}`;
  const changes =
    joined([change("adds", pattern.adds), change("lacks", pattern.lacks)], "; ").join("") ||
    "the usual graphs in another order";
  const steps = `${pattern.count === 1 ? "Step" : "Steps"} ${pattern.steps}`;
  const where = pattern.count ? routeLink("a", stepRoute(rank.number, pattern.example), steps) : "None of these steps";
  return h(
    "div.pattern",
    h(
      "div",
      where,
      h("div.muted", `${formatCount(pattern.count, "step")} of ${formatCount(pattern.calls, "execution")}`),
    ),
    h(
      "div",
      h("div.chips", sequenceChips(rank, pattern.sequence, usual), pattern.cut && "…"),
      !usual && h("p.muted", pattern.calls ? capitalised(changes) : "No graph ran"),
    ),
  );
}

function shareSummary({ shares }) {
  const total = shares.reduce((sum, amount) => sum + amount);
  return shareLegend(stepShares(...shares), (amount) =>
    amount ? `${formatDuration(amount)} (${formatShare(amount, total)})` : "none",
  );
}

/** The first row of the Timeline view. */
function usualStepRow(rank) {
  const { steps } = rank;
  if (!steps?.usual) return null;
  const { sequence, count, cut } = steps.usual;
  const differing = steps.count - count;
  const more = (cut || sequence.length > MOST_CHIPS_IN_A_ROW) && routeLink("a", { view: "steps" }, "and more");
  return h(
    "div.timeline-row",
    h(
      "div.gutter",
      "Usual step",
      h("small", joined([`× ${formatNumber(count)}`, formatDuration(steps.median)], " · ")),
    ),
    h(
      "div.chips",
      sequenceChips(rank, sequence.slice(0, MOST_CHIPS_IN_A_ROW), true),
      more,
      differing > 0 &&
        routeLink(
          "a",
          { view: "steps" },
          `${formatCount(differing, "step")} ${differing === 1 ? "differs" : "differ"}`,
        ),
    ),
  );
}

function stepTimesTable(lane) {
  const { starts, ends, graphs, between, compiling, stride, length } = lane.stepRows;
  const step = (row) => lane.steps.first + row * stride;
  const total = (row) => ends[row] - starts[row];
  const executions = (row) => lane.stepSpan(step(row) + stride - 1, "order")[1] - lane.stepSpan(step(row), "order")[0];
  const share = (title, column) => ({
    title,
    numeric: true,
    value: (row) => column[row],
    cell: (row) =>
      column[row] > 0 && [formatDuration(column[row]), h("span.share", formatShare(column[row], total(row)))],
  });
  const launch = lane.graphs.some((graph) => graph.launch);
  return dataTable({
    tools: [h("h2", "Step times"), h("span.spacer"), shareSummary(lane.rank.steps)],
    rows: Array.from({ length }, (_, row) => row),
    onSelect: (row) => go(stepRoute(lane.rank.number, step(row))),
    columns: [
      { title: "Step", value: step, cell: (row) => stepRowName(lane, row) },
      { title: "Executions", numeric: true, value: executions, cell: (row) => formatNumber(executions(row)) },
      { title: "Time", numeric: true, value: total, cell: (row) => formatDuration(total(row)) },
      share(launch ? "Launching graphs" : "In graphs", graphs),
      share("Between graphs", between),
      share("Compiling", compiling),
      {
        title: "Shares",
        value: (row) => graphs[row] / total(row),
        cell: (row) => shareBar(stepShares(graphs[row], between[row], compiling[row])),
      },
    ],
  });
}
