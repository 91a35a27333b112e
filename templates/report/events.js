// The Breaks view: all graph breaks, restarts, failures and recompiles of the run. The user's own code comes first.

views.breaks = {
  title: "Breaks and recompiles",
  count: () => run.eventCount,
  async render(box) {
    const rows = await readJson(run.events);
    const compileLinks = ({ rank, compiles }) => {
      const links = compiles.slice(0, 4).map(([index, id]) => routeLink("a", compileRoute(rank, index), id));
      return [joined(links, ", "), compiles.length > 4 && ", …"];
    };
    const place = (row) => row.place ?? row.stack.at(-1);
    const where = (row) => [
      placeLink(place(row)),
      row.origin !== "user" && row.userPlace && h("div.muted.nowrap", "from ", placeLink(row.userPlace)),
    ];
    const ranks = (row) => (row.ranks.length === run.ranks.length ? h("span.muted", "all") : formatRanges(row.ranks));
    const columns = [
      { title: "What", value: (row) => row.kind.replaceAll("-", " "), cell: (row) => eventBadge(row.kind) },
      { title: "Reason or failed guard", value: (row) => row.reason, cell: eventText },
      { title: "Where", value: (row) => (place(row) ? formatPlace(place(row)) : null), cell: where },
      rows.some((row) => row.function) && { title: "Function", value: (row) => row.function },
      rows.some((row) => row.function) && {
        title: "Compile",
        value: (row) => row.compiles[0]?.[1],
        cell: compileLinks,
      },
      run.ranks.length > 1 && { title: "Ranks", value: (row) => row.ranks.length, cell: ranks },
      { title: "Times", numeric: true, value: (row) => row.times },
      run.hasOrder && {
        title: "Graph calls",
        hint: "How often the resulting graphs ran, on one rank",
        numeric: true,
        value: (row) => row.calls,
        cell: (row) => row.calls !== null && formatNumber(row.calls),
      },
    ];
    const onSelect = ({ rank, compiles }) => go(compileRoute(rank, compiles[0]?.[0] ?? "outside"));
    const empty = "The log holds no graph break, restart, failure or recompile.";
    box.append(card(null, dataTable({ rows, columns, onSelect, empty, filter: "Filter by reason, file or function" })));
  },
};
