// The Compiles view: one rank's compiles as a table, and beside it the tree of the stacks that started them.

views.compiles = {
  title: "Compiles",
  key: routeRank,
  async render(box) {
    const rank = await loadRank(routeRank());
    const phases = phaseNames(rank);
    const table = dataTable({
      rows: rank.compiles,
      columns: compileColumns(rank, phases),
      filter: "Filter compiles",
      tools: [
        rankChooser(rank.number),
        h("span.spacer"),
        shareLegend(phases.map((name, at) => [name, 1, phaseTone(at)])),
      ],
      empty: "Dynamo compiled nothing on this rank.",
      onSelect: (compile) => go(compileRoute(rank.number, compile.index)),
      isSelected: (compile) => compile.index === routeNumber("compile"),
    });
    const trie =
      rank.compiles.length > 0 && card("Where compiles started", rank.trie ? stackTrie(rank) : whyNoDumps(rank));
    fill(box, h(trie ? "div.beside" : "div", card(null, table, outsideNote(rank)), trie));
    return table.showSelection;
  },
};

const phaseNames = (rank) => [...new Set(rank.compiles.flatMap(({ phases }) => phases.map(([name]) => name)))];
const phaseTone = (position) => `phase-${position % 8}`;
const phaseParts = (compile, names) =>
  compile.phases.map(([name, time]) => [name, time, phaseTone(names.indexOf(name))]);

function compileColumns(rank, phases) {
  const graphLink = (graph) => routeLink("a.chip", graphRoute(rank.number, graph.name), swatch(graph), graph.kind);
  const graphs = (compile) => {
    const more = compile.graphs.length > 3 && h("span.muted", `+${compile.graphs.length - 2}`);
    return h(
      "div.chips",
      compile.graphs.slice(0, more ? 2 : 3).map((at) => graphLink(rank.graphs[at])),
      more,
    );
  };
  const length = (compile) => compile.phases.reduce((sum, [, time]) => sum + time, 0);
  const longest = rank.compiles.reduce((most, compile) => Math.max(most, length(compile)), 1);
  const phaseBar = (compile) =>
    h("div.phases", styled(shareBar(phaseParts(compile, phases)), { width: `${(100 * length(compile)) / longest}%` }));
  return [
    {
      title: "Function",
      value: (row) => `${row.label} ${formatPlace(row)}`,
      cell: (row) => [h("span.name", row.label), " ", placeLink(row)],
    },
    { title: "Id", value: (row) => row.id, cell: (row) => h("span.muted", row.id) },
    { title: "Status", value: (row) => row.status, cell: (row) => statusBadge(row.status) },
    {
      title: "Attempt",
      hint: "The last one, from 0. A graph break or a restart starts another.",
      numeric: true,
      value: (row) => row.attempt,
    },
    rank.graphs.length > 0 && { title: "Cache", value: (row) => row.cache, cell: (row) => cacheBadge(row.cache) },
    { title: "Time", numeric: true, value: (row) => row.duration, cell: (row) => formatDuration(row.duration) },
    rank.compiles.some((row) => row.later) && {
      title: "Later",
      hint: "Compiling the backward graph, and autotuning, at their first call",
      numeric: true,
      value: (row) => row.later,
      cell: (row) => row.later > 0 && formatDuration(row.later),
    },
    phases.length > 0 && { title: "By phase", value: length, cell: phaseBar },
    rank.graphs.length > 0 && { title: "Graphs", value: (row) => row.graphs.length, cell: graphs },
  ];
}

function hasOutside({ outside: { dumps, events, links } }) {
  return Object.keys(dumps).length + events.length + links.length > 0;
}

function outsideNote(rank) {
  if (!hasOutside(rank)) return null;
  const dumps = Object.keys(rank.outside.dumps).length;
  return h(
    "p.footnote",
    routeLink("a", compileRoute(rank.number, "outside"), "Logged outside any compile"),
    dumps > 0 && ` (${formatCount(dumps, "dump")})`,
  );
}

/** Frames of torch and other libraries that merely lead on are folded, unless the user asks for them. */
function stackTrie(rank) {
  const foldable = ([, branch, frame, compiles]) => frame.origin !== "user" && !branch && !compiles.length;
  const badge = (index) =>
    routeLink("a", compileRoute(rank.number, index), statusBadge(rank.compiles[index].status, rank.compiles[index].id));
  const buildRow = ([indent, branch, frame, compiles]) => {
    const name =
      compiles.length && frame.function?.startsWith("torch_dynamo_resume")
        ? rank.compiles[compiles[0]].label
        : frame.function;
    const place = frame.file ? placeLink(frame) : h("span.muted", "no stack");
    const row = h(
      `li.${branch ? "branch" : ""}.${frame.origin === "user" ? "" : "muted"}`,
      name,
      " ",
      place,
      compiles.map((index) => [" ", badge(index)]),
    );
    return styled(row, { marginLeft: `${Math.min(indent, 12) * 14}px` });
  };
  const box = h("div.trie");
  const show = (all) => {
    const list = h("ul");
    fill(
      box,
      list,
      paged(
        list,
        rank.trie.filter((row) => all || !foldable(row)),
        buildRow,
        500,
      ),
    );
  };
  show(false);
  return [box, rank.trie.some(foldable) && h("div.footnote", checkbox("Show library frames", false, show))];
}
