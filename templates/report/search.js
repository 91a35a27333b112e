// The Search view: names, reasons, source lines and the text of every dump, on all ranks.

const MOST_DUMP_RESULTS = 300;

views.search = {
  applies: () => Boolean(route.q),
  key: () => route.q,
  async render(box) {
    const needle = route.q.toLowerCase();
    const has = (...texts) => texts.some((text) => text?.toLowerCase().includes(needle));
    const marked = (text) => withMatches(text, needle);
    const [rank, events, files] = await Promise.all([
      loadRank(routeRank()),
      readJson(run.events),
      run.source ? readJson(run.source) : [],
    ]);
    const graphs = run.graphs.filter((graph) => has(graph.label, graph.name, graph.id, graph.file, graph.kind));
    const compiles = rank.compiles.filter((compile) => has(compile.label, compile.id, compile.file));
    const lines = files.flatMap((file) =>
      file.lines.filter(([, code]) => has(code)).map(([line, code]) => ({ file: file.name, line, code })),
    );
    const groups = [
      resultGroup("Graphs", graphs, (graph) => [
        graphRoute(graph.rank, graph.name),
        marked(graphTitle(graph)),
        marked(joined([graph.name, graph.id, formatPlace(graph)], " · ").join("")),
      ]),
      resultGroup("Compiles", compiles, (compile) => [
        compileRoute(rank.number, compile.index),
        marked(compile.label),
        marked(`${compile.id} · ${formatPlace(compile)}`),
      ]),
      resultGroup(
        "Breaks and recompiles",
        events.filter((event) => has(event.reason, event.detail, event.kind)),
        (event) => [
          compileRoute(event.rank, event.compiles[0]?.[0] ?? "outside"),
          [eventBadge(event.kind), " ", event.function],
          excerpt(has(event.reason) || !has(event.detail) ? event.reason : event.detail, needle),
        ],
      ),
      resultGroup("Source lines", lines, (place) => [
        { view: "source", file: place.file, source: place.line },
        formatPlace(place),
        excerpt(place.code, needle),
      ]),
    ];
    const [list, status] = [h("div"), h("p.footnote", { role: "status" }, "Searching the dumps…")];
    box.append(
      h("section.card.results", h("h2", `Results for “${route.q}”`), h("div.table-scroll", groups, list), status),
    );
    // Not awaited: results arrive rank by rank, and the search stops when the view goes.
    searchDumps(needle, list, status, groups.some(Boolean));
  },
};

const resultRow = ([target, title, text]) =>
  routeLink("a.result", target, h("span", title), h("span.mono.muted", text));

function resultGroup(title, items, describe) {
  const list = h("div");
  return (
    items.length > 0 && [
      h("h3", `${title} (${formatNumber(items.length)})`),
      list,
      paged(list, items, (item) => resultRow(describe(item)), 20),
    ]
  );
}

/** The first match, with what stands round it on its line. */
function excerpt(text, needle) {
  const at = Math.max(0, text.search(literalPattern(needle)));
  const start = Math.max(at - 50, text.lastIndexOf("\n", at) + 1);
  return withMatches(
    text
      .slice(start, at + needle.length + 120)
      .split("\n")[0]
      .trim(),
    needle,
  );
}

async function searchDumps(needle, list, status, foundOthers) {
  const pattern = literalPattern(needle);
  const countIn = memoised(async (ref) => (await readText(ref.split(",").map(Number))).match(pattern)?.length ?? 0);
  const results = new Map();
  const numbers = new Set([routeRank(), ...run.ranks.filter((entry) => entry.complete).map((entry) => entry.number)]);
  for (const number of run.hasDumps ? numbers : []) {
    for (const { target, title, dump } of searchableDumps(await loadRank(number))) {
      const count = results.size < MOST_DUMP_RESULTS && (await countIn(`${dump.text}`));
      if (!list.isConnected) return;
      if (!count) continue;
      if (!results.has(title)) {
        results.set(title, { ranks: [], note: h("span.muted") });
        const row = resultRow([
          { ...target, find: route.q },
          [title, results.get(title).note],
          excerpt(await dumpText(dump), needle),
        ]);
        list.append(results.size === 1 ? h("h3", "Dumps") : "", row);
      }
      const { ranks, note } = results.get(title);
      ranks.push(number);
      note.textContent = joined(
        [" ", `${formatNumber(count)}×`, numbers.size > 1 && formatRanks(ranks.sort((a, b) => a - b))],
        " · ",
      ).join("");
    }
    await new Promise((resolve) => setTimeout(resolve));
  }
  const scope =
    numbers.size < run.ranks.length
      ? ` The dumps of ${formatCount(run.ranks.length - numbers.size, "rank")} are not in this report.`
      : "";
  const outcome =
    results.size >= MOST_DUMP_RESULTS
      ? `Stopped at ${MOST_DUMP_RESULTS} dumps.`
      : `Found in ${formatCount(results.size, "dump")}.`;
  status.textContent = (results.size || foundOthers ? outcome : "Nothing matches.") + scope;
}

/** Each dump once: under its graph if it has one, else under its compile. */
function searchableDumps(rank) {
  const owners = [
    ...rank.graphs.map((graph) => [
      graph,
      graphRoute(rank.number, graph.name),
      `${graphTitle(graph)} ${graph.id ?? graph.name}`,
    ]),
    ...rank.compiles.map((compile) => [
      compile,
      compileRoute(rank.number, compile.index),
      `${compile.label} ${compile.id}`,
    ]),
    [rank.outside, compileRoute(rank.number, "outside"), "Outside any compile"],
  ];
  const seen = new Set();
  return owners.flatMap(([{ dumps }, target, name]) =>
    Object.entries(dumps)
      .filter(([, dump]) => !seen.has(dump) && seen.add(dump))
      .map(([key, dump]) => ({ target: { ...target, dump: key }, title: `${name} · ${dumpTitle(dumps, key)}`, dump })),
  );
}
