// The Graphs view: every graph with its calls and times, on all ranks together or on one.

views.graphs = {
  title: "Graphs",
  applies: () => run.graphs.length > 0,
  count: () => run.graphs.length,
  key: () => route.only,
  async render(box) {
    const only = run.rankEntry.has(routeNumber("only")) ? routeNumber("only") : null;
    const ofRank = async () =>
      (await loadRank(only)).graphs.map((graph) => ({ ...graph, rank: only, bench: run.graphs[graph.row].bench }));
    const rows = only === null ? run.graphs.map((graph, row) => ({ ...graph, row })) : await ofRank();
    let selected = null;
    const table = dataTable({
      rows,
      columns: graphColumns(rows, only === null && run.ranks.length > 1),
      filter: "Filter graphs",
      tools: rankChooser(only ?? "", (rank) => go({ only: rank || null }), [["", "All ranks"]]),
      empty: "Inductor compiled no graph on this rank.",
      onSelect: (row) => go(graphRoute(row.rank, row.name)),
      isSelected: (row) => row.row === selected,
    });
    fill(box, card(null, table, launchNote(rows)));
    const update = async () => {
      selected = (await loadRank(routeRank())).graphs.find(({ name }) => name === route.graph)?.row;
      table.showSelection();
    };
    await update();
    return update;
  },
};

function launchNote(rows) {
  const note = "* Launch time. The graph runs on a GPU, where its kernels may finish later.";
  return rows.some((row) => row.launch && row.total != null) && h("p.footnote", note);
}

function graphColumns(rows, merged) {
  const any = (field) => rows.some((row) => row[field] != null);
  const longest = rows.reduce((most, row) => Math.max(most, row.total), 1);
  const timeCell = (row, field) =>
    row[field] != null && [formatDuration(row[field]), row.launch && h("span.launch", { title: LAUNCH_HINT }, "*")];
  const time = (title, field, hint) =>
    any(field) && { title, hint, numeric: true, value: (row) => row[field], cell: (row) => timeCell(row, field) };
  const total = time("Total", "total", merged ? "Of all ranks together" : null);
  const meter = (row) => h("span.meter", styled(h("span"), { width: `${(100 * row.total) / longest}%` }));
  return [
    { title: "Function", value: (row) => row.label, cell: (row) => h("span.name", swatch(row), row.label) },
    { title: "Direction", value: (row) => row.kind, cell: (row) => joined([row.kind, DIRECTION_SIGNS[row.kind]], " ") },
    any("file") && { title: "Source", value: formatPlace, cell: placeLink },
    {
      title: "Graph",
      value: (row) => `${row.name} ${row.id ?? ""}`,
      cell: (row) => h("span.muted.nowrap", joined([row.name, row.id], " · ")),
    },
    merged && {
      title: "Ranks",
      value: (row) => row.ranks.length,
      cell: (row) => (row.ranks.length === run.ranks.length ? h("span.muted", "all") : formatRanges(row.ranks)),
    },
    run.hasOrder && {
      title: "Calls",
      numeric: true,
      value: (row) => row.calls,
      cell: (row) => (row.calls || run.someSteps ? formatNumber(row.calls) : h("span.muted", "never ran")),
    },
    total && { ...total, cell: (row) => row.total != null && [timeCell(row, "total"), meter(row)] },
    time("Median", "median"),
    time("p99", "p99"),
    any("compileTime") && {
      title: "Compile time",
      hint: merged ? "The median over ranks" : null,
      numeric: true,
      value: (row) => row.compileTime,
      cell: (row) => formatDuration(row.compileTime),
    },
    { title: "Cache", value: (row) => row.cache, cell: (row) => cacheBadge(row.cache) },
    any("bench") && {
      title: "Benchmark",
      value: (row) => row.bench?.ms,
      cell: ({ bench }) => bench && h("span", { title: bench.lines.join("\n") }, bench.summary),
    },
  ];
}
