// The Kernels and Fusion tabs: a picture, the kernel table and three panes, which all show one selection.

/** The latest selection of each graph, so that it lasts from one tab to the other. */
const pictureSelections = new Map();

for (const [id, title] of [["kernels", "Kernels"], ["fusion", "Fusion"]]) {
  graphTabs.push({ id, title, applies: (graph) => !!graph.pictures, render: (box, { graph }) => pictureTab(box, graph, id) });
}

async function pictureTab(box, graph, id) {
  const { message, table: blob, views: drawn, leftOut } = graph.pictures;
  if (message) return void box.append(notice(message));
  const command = `graphtrace draw PATH -o pictures --filter ${graph.name}`;
  const missing = `This report has no picture of this graph, since ${leftOut}. To draw it:`;
  if (!blob) return void box.append(notice(missing, command));
  const data = await readJson(blob);
  const view = drawn?.[id];
  const links = pictureLinks(data);
  let selection = pictureSelections.get(blob) ?? links.nothing;
  const select = (chosen, origin) => {
    pictureSelections.set(blob, (selection = chosen));
    for (const part of [canvas, table, panes]) part?.show(selection, origin);
  };
  const canvas = view?.svg && (await pictureCanvas(view, links, select));
  const table = pictureTable(data, (call) => select(links.ofCalls([call.index]), "table"));
  const panes = await picturePanes(graph, data, links, select);
  const folded = view?.folded && " Repeated layers are drawn once; graphtrace draw --unfold draws them all.";
  box.append(
    h("div.pictures",
      !canvas && (view ? notice(view.message) : notice(missing, command)),
      h("div.picture-top", canvas?.element, table.element),
      h("p.footnote", data.remarks, folded, pictureSizesNote(data.sizes)),
      panes.element,
    ),
  );
  canvas?.open();
  select(selection, null);
}

function pictureSizesNote(sizes) {
  const values = Object.entries(sizes).map(([symbol, size]) => `${symbol} = ${size}`);
  return values.length > 0 && ` Bytes are for the sizes at compile time: ${values.join(", ")}.`;
}

/** Makes selections: { calls, nodes }, both sets of numbers. */
function pictureLinks(data) {
  const holders = data.nodes.map(() => []);
  for (const call of data.calls) for (const node of call.nodes) holders[node].push(call.index);
  const ofCalls = (calls) => ({ calls: new Set(calls), nodes: new Set(calls.flatMap((call) => data.calls[call].nodes)) });
  const ofNodes = (nodes) => ({ calls: new Set(nodes.flatMap((node) => holders[node])), nodes: new Set(nodes) });
  const ofNodesWhere = (test) => ofNodes(data.nodes.flatMap((node, number) => (test(node) ? [number] : [])));
  const nodeNames = (calls) => calls.flatMap((call) => data.calls[call].nodes.map((node) => data.nodes[node][0]));
  return { ofCalls, ofNodes, ofNodesWhere, nodeNames, nothing: ofCalls([]) };
}

function pictureTable(data, onSelect) {
  let selected = new Set();
  const bytes = (title, key) => ({
    title,
    numeric: true,
    hint: "Each element of each buffer counts once",
    value: (call) => call[key],
    cell: (call) => (call[key] == null ? h("span.muted", "unknown") : formatBytes(call[key])),
  });
  const timed = data.calls.some((call) => call.bench) && {
    title: "Benchmark",
    numeric: true,
    value: (call) => call.bench?.ms,
    cell: ({ bench }) => bench && h("div.picture-figure", { title: bench.notes.filter(Boolean).join("\n") || null }, bench.summary.split(", ").map((part) => h("div", part))),
  };
  const element = dataTable({
    columns: [
      { title: "#", hint: "Order in the output code", value: (call) => call.index + 1, cell: (call) => h("span.muted", call.index + 1) },
      { title: "Kernel and its ops", value: (call) => `${call.name} ${call.ops.join(" ")}`, cell: pictureKernelCell },
      bytes("Reads", "read"),
      bytes("Writes", "written"),
      timed,
    ],
    rows: data.calls,
    onSelect,
    isSelected: (call) => selected.has(call.index),
    filter: `Filter ${formatCount(data.calls.length, "call")}`,
    empty: "This graph runs no kernels.",
  });

  function show({ calls }, origin) {
    selected = calls;
    element.showSelection();
    const scroller = element.querySelector(".table-scroll");
    const more = scroller.querySelector("button.more");
    while (calls.size && !more.hidden && !scroller.querySelector("tr.selected")) more.click();
    const row = scroller.querySelector("tr.selected");
    if (row && origin !== "table") scroller.scrollTop += row.getBoundingClientRect().top - scroller.getBoundingClientRect().top - scroller.clientHeight / 3;
  }

  return { element, show };
}

function pictureKernelCell(call) {
  const counts = new Map();
  for (const op of call.ops) counts.set(op, (counts.get(op) ?? 0) + 1);
  const ops = [...counts].map(([op, times]) => (times > 1 ? `${op}\u00a0×${times}` : op)).join(", ");
  return h(`div.picture-kernel.${call.kind}`, h("div.mono", call.name.split(/(?<=[_.])/).map((part) => [part, h("wbr")])), h("div.muted", ops || "ops unknown"));
}
