// The panel's Summary and Metrics tab: what is known about a compile besides its dumps.

const METRIC_UNITS = { _s: 1e9, _ms: 1e6, _us: 1e3, _ns: 1 };
const MOMENT_METRICS = /^(start|end)_time/;

function summaryView({ rank, graph, compile, owner }) {
  const section = (title, items, build) => items?.length > 0 && h("section", h("h3", title), build(items));
  const { events, links } = compile ?? owner;
  const sections = [
    graph && h("section", h("h3", "This graph"), graphFigures(graph)),
    section("Compile time by phase", compile?.phases, () => phaseBreakdown(rank, compile)),
    section("Breaks, recompiles and failures", events, (items) => h("ul.items", items.map(eventItem))),
    section("Graphs", !graph && compile?.graphs, (items) =>
      h(
        "div.chips",
        items.map((at) => graphChip(rank, rank.graphs[at])),
      ),
    ),
    section("Specializations and guards on sizes", compile?.specializations, specializationTable),
    section("Links", links, (items) => h("ul.items", items.map(loggedLink))),
    section("Dumps", !graph && Object.keys(owner.dumps), () => dumpsByAttempt(owner.dumps)),
    section("Stack", compile?.stack, stackList),
    section("Metrics", compile?.metrics, metricList),
    section("Backward metrics", compile?.backwardMetrics, metricList),
  ];
  return h(
    "div.summary",
    graph && !Object.keys(graph.dumps).length ? graphWithoutDumps(rank, graph) : whyNoDumps(rank),
    sections,
  );
}

function graphWithoutDumps(rank, graph) {
  const twin = run.graphs[graph.row];
  const elsewhere = run.hasDumps && !rank.complete && twin.rank !== rank.number;
  return [
    whyNoDumps(rank) ?? notice("The log names this graph but holds none of its dumps."),
    elsewhere &&
      h("p", routeLink("a", graphRoute(twin.rank, twin.name), `Show this function's graph on rank ${twin.rank}`)),
  ];
}

function graphFigures(graph) {
  const launch = graph.launch ? " (launch)" : "";
  const { bench } = run.graphs[graph.row];
  return factList([
    ["Calls", run.hasOrder && formatNumber(graph.calls)],
    [`Total${launch}`, formatDuration(graph.total)],
    [`Median${launch}`, formatDuration(graph.median)],
    [`p99${launch}`, formatDuration(graph.p99)],
    ["Compile time", formatDuration(graph.compileTime)],
    ["Devices", graph.devices.join(", ")],
    ["Benchmark", bench && [bench.summary, bench.lines.map((line) => h("div.muted", line))]],
  ]);
}

function phaseBreakdown(rank, compile) {
  const parts = phaseParts(compile, phaseNames(rank));
  return [shareBar(parts), shareLegend(parts, formatDuration)];
}

function eventItem(event) {
  return h("li.event-item", eventBadge(event.kind), h("div", eventText(event)), placeLink(event.place));
}

function dumpsByAttempt(dumps) {
  const link = (key) =>
    routeLink(
      "a.chip",
      { dump: key, line: null, find: null },
      shortened(dumpTitle(dumps, key), 70),
      h("span.muted", formatBytes(dumps[key].size)),
    );
  const attempts = Map.groupBy(Object.keys(dumps), (key) => dumps[key].attempt);
  return [...attempts].map(([attempt, keys]) =>
    h("div.chips", attempts.size > 1 && h("span.muted", `Attempt ${attempt}`), keys.map(link)),
  );
}

function specializationTable(rows) {
  const text = (row) => (row.symbol ? `${row.symbol} = ${row.value}` : row.value);
  const what = (row) =>
    row.stack.length ? disclosure(h("code", text(row)), () => stackList(row.stack)) : h("code", text(row));
  return dataTable({
    rows,
    columns: [
      { title: "Size", value: text, cell: what },
      { title: "Of", value: (row) => row.sources.join(", "), cell: (row) => h("code", row.sources.join(", ")) },
      { title: "Why", value: (row) => row.reason },
      { title: "Where", value: (row) => row.place && formatPlace(row.place), cell: (row) => placeLink(row.place) },
    ],
  });
}

function metricList(metrics) {
  const groupOf = ([name]) =>
    /_count$|cache_size$|^num_/.test(name) ? "Counts" : metricUnit(name) ? "Times" : "Other";
  const groups = Map.groupBy(metrics, groupOf);
  const column = (title) =>
    groups.has(title) &&
    h("div", h("h4", title), factList(groups.get(title).map(([name, value]) => [name, metricText(name, value)])));
  return h("div.columns.metrics", ["Counts", "Times", "Other"].map(column));
}

const metricUnit = (name) => !MOMENT_METRICS.test(name) && METRIC_UNITS[name.match(/_[a-z]+$/)?.[0]];

function metricText(name, value) {
  if (Array.isArray(value)) return value.map((item) => metricText("", item)).join("\n");
  if (typeof value !== "number") return typeof value === "string" ? value : JSON.stringify(value);
  const unit = metricUnit(name);
  return unit && value > 0 ? formatDuration(value * unit) : String(value);
}
