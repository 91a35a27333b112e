// The panel under every view: the selected graph or compile, with a tab for each of its dumps.

const GRAPH_DUMP_TABS = ["dynamo_graph", "guards", "aot_graph", "post_grad_graph", "output_code"];
const COMPILE_DUMP_TABS = ["exported_program", "dynamo_graph", "guards", "aot_graph", "post_grad_graph", "output_code"];

/** { rank, graph, compile, owner } for a route's `rank`, `graph` and `compile`; `owner` has the dumps. */
async function selectionOf(number, name, index) {
  const rank = await loadRank(number);
  const graph = rank.graphs.find((each) => each.name === name);
  const position = graph ? graph.compile : Number.parseInt(index);
  const compile = Number.isInteger(position) ? rank.compiles[position] : undefined;
  return { rank, graph, compile, owner: graph ?? compile ?? (index === "outside" ? rank.outside : null) };
}

const detailPanel = {
  key: () => JSON.stringify([routeRank(), route.graph, route.compile, route.dump, route.line, route.find]),
  async render(box) {
    const selection = await selectionOf(routeRank(), route.graph, route.compile);
    if (!selection.owner)
      return void box.append(card(null, notice(`Rank ${selection.rank.number} has no such graph or compile.`)));
    const { tabs, more } = detailTabs(selection);
    const opening = selection.graph ? ["output_code", "post_grad_graph", "dynamo_graph"] : ["exported_program"];
    const find = (id) => [...tabs, ...more].find((tab) => tab.id === id);
    const tab = [route.dump, route.dump === "metrics" && "summary", ...opening, "summary"].map(find).find(Boolean);
    const body = h("div", { role: "tabpanel" });
    const execution = h("p.execution");
    box.append(h("section.card.detail", detailHeader(selection, execution), tabBar(tabs, more, tab), body));
    const update = async () => {
      const lane = selection.graph && route.at && (await loadLane(selection.rank.number));
      const index = routeNumber("at");
      execution.textContent = lane && lane.holds(index) ? capitalised(executionFacts(lane, index).join(" · ")) : "";
    };
    await Promise.all([tab.render(body, selection), update()]);
    return update;
  },
};

function detailTabs({ graph, owner }) {
  const dumpTab = (key) => ({
    id: key,
    title: dumpTitle(owner.dumps, key),
    render: (box, selection) => dumpView(box, selection, key),
  });
  const main = (graph ? GRAPH_DUMP_TABS : COMPILE_DUMP_TABS).filter((key) => key in owner.dumps);
  const summary = {
    id: "summary",
    title: graph ? "Metrics" : "Summary",
    render: (box, selection) => fill(box, summaryView(selection)),
  };
  const tabs = graph
    ? [...main.map(dumpTab), ...graphTabs.filter((tab) => tab.applies(graph)), summary]
    : [summary, ...main.map(dumpTab)];
  return {
    tabs,
    more: Object.keys(owner.dumps)
      .filter((key) => !main.includes(key))
      .map(dumpTab),
  };
}

/** Tells apart the dumps of one kind, whose keys are "kind", "kind#2", ... */
function dumpTitle(dumps, key) {
  const { title, kind, filename } = dumps[key];
  const name = kind === "dump_file" && filename ? baseName(filename) : title;
  return key.startsWith(`${kind}#`) ? `${name} ${key.slice(kind.length)}` : name;
}

function tabBar(tabs, more, current) {
  const choose = (id) => go({ dump: id, line: null, find: null });
  const button = (tab) =>
    h(
      "button",
      { role: "tab", "aria-selected": tab === current, "data-focus": `tab ${tab.id}`, onclick: () => choose(tab.id) },
      tab.title,
    );
  const options = [["", `More (${more.length})`], ...more.map((tab) => [tab.id, shortened(tab.title, 70)])];
  const menu =
    more.length > 0 &&
    chooser("More dumps", options, more.includes(current) ? current.id : "", (id) => id && choose(id));
  if (more.includes(current)) menu.classList.add("current");
  const onkeydown = ({ key, target }) =>
    ({ ArrowLeft: target.previousSibling, ArrowRight: target.nextSibling })[key]?.focus();
  return h("div.tabs", h("div", { role: "tablist", "aria-label": "Dumps", onkeydown }, tabs.map(button)), menu);
}

function detailHeader({ rank, graph, compile }, execution) {
  const where = run.ranks.length > 1 && `rank ${rank.number}`;
  const [title, facts] = graph
    ? [[swatch(graph), graph.label], graphFacts(rank, graph, compile, where)]
    : compile
      ? [
          compile.label,
          [
            `compile ${compile.id}`,
            where,
            placeLink(compile),
            statusBadge(compile.status),
            cacheBadge(compile.cache, "cache "),
          ],
        ]
      : ["Logged outside any compile", [where]];
  const close = h(
    "button.quiet",
    { "aria-label": "Close", title: "Close (Esc)", onclick: () => go({ ...NO_SELECTION, dump: null }) },
    "✕",
  );
  return h("header", h("h2", title), h("p.muted", joined(facts, " · ")), execution, close);
}

function graphFacts(rank, graph, compile, where) {
  const median = graph.median != null && `median ${graph.launch ? "launch " : ""}${formatDuration(graph.median)}`;
  return [
    graph.kind,
    where,
    graph.name,
    compile ? routeLink("a", compileRoute(rank.number, compile.index), `compile ${graph.id}`) : graph.id,
    placeLink(graph),
    graph.cache && `cache ${graph.cache}`,
    run.hasOrder && formatCount(graph.calls, "call"),
    median,
  ];
}
