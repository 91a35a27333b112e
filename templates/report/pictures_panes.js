// Source or pre-grad graph, post-grad graph and output code, side by side. A click in one marks the other two.

async function picturePanes(graph, data, links, select) {
  const [early, middle, code] = await Promise.all([data.earlyDump, data.graphDump, "output_code"].map((key) => dumpText(graph.dumps[key])));
  const nodesOf = (selection) => [...selection.nodes].map((number) => data.nodes[number]);
  const earlyLines = ([, , , set]) => data.earlyLines[set];

  const source = pictureSourcePane(data.sources, (number) => select(links.ofNodesWhere((node) => node[2] === number), source));
  source.linesOf = (selection) => nodesOf(selection).map((node) => node[2]);
  const textPane = (text, linesOf, selectionAt) => {
    const pane = text && codeView(text, { language: "python", toolbar: false, onLineClick: (line) => select(selectionAt(line), pane) });
    return pane && Object.assign(pane, { linesOf });
  };
  const pre = textPane(
    early,
    (selection) => nodesOf(selection).flatMap(earlyLines),
    (line) => links.ofNodesWhere((node) => earlyLines(node).includes(line)),
  );
  const post = textPane(
    middle,
    (selection) => nodesOf(selection).map((node) => node[1]),
    (line) => links.ofNodesWhere((node) => node[1] === line),
  );
  const output = textPane(
    code,
    (selection) => [...new Set([...selection.calls].flatMap((call) => pictureCodeLines(data.calls[call])))],
    (line) => links.ofCalls(data.calls.filter((call) => pictureCodeLines(call).includes(line)).map((call) => call.index)),
  );

  let latest = links.nothing;
  function show(selection, origin) {
    latest = selection;
    for (const pane of [source, pre, post, output].filter(Boolean)) {
      const scroller = pane.element.querySelector(".code-scroll");
      const top = scroller.scrollTop;
      pane.highlight(pane.linesOf(selection));
      if (pane === origin) scroller.scrollTop = top;
    }
  }

  const first = h("div.picture-pane-body", source.element);
  const choose = (value) => (fill(first, (value === "source" ? source : pre).element), show(latest, null));
  const firstTitle = pre ? segmented("First pane", { source: "Source", early: graph.dumps[data.earlyDump].title }, "source", choose) : "Source";
  const column = (name, title, body) => h("section.picture-pane", { "aria-label": name }, h("h3", title), body);
  const bodyOf = (pane) => h("div.picture-pane-body", pane?.element ?? h("p.empty", "Not in this report."));
  const element = h("div.picture-panes",
    column("Source", firstTitle, first),
    column("Graph", graph.dumps[data.graphDump]?.title ?? "Post-grad graph", bodyOf(post)),
    column("Output code", "Output code", bodyOf(output)),
  );
  return { element, show };
}

/** The line that calls a kernel, and those that define it. */
function pictureCodeLines({ line, definition }) {
  const [first, last] = definition ?? [line, line];
  return [line, ...Array.from({ length: last - first + 1 }, (_, offset) => first + offset)];
}

/** The lines that the graph quotes, under their own numbers. `highlight` takes positions in `sources`. */
function pictureSourcePane(sources, onClick) {
  const rows = sources.map(([, line, , code], number) => {
    const onkeydown = (event) => event.key === "Enter" && onClick(number);
    return h("div.line", { "data-line": line, tabindex: 0, onclick: () => onClick(number), onkeydown }, colouredLine(shortened(code, LONGEST_LINE), "python"));
  });
  const headed = sources.map(([file, , name], number) => {
    const [lastFile, , lastName] = sources[number - 1] ?? [];
    return [(file !== lastFile || name !== lastName) && h("div.picture-file", { title: file }, baseName(file), h("span.muted", ` in ${name}`)), rows[number]];
  });
  const scroller = h("div.code-scroll", rows.length ? h("div.code-lines", headed) : h("p.empty", "The graph quotes no source."));
  scroller.style.setProperty("--digits", String(sources.reduce((most, [, line]) => Math.max(most, line), 0)).length);

  function highlight(numbers) {
    const marked = new Set(numbers);
    const [top] = rows.filter((row, number) => row.classList.toggle("marked", marked.has(number))).map((row) => row.offsetTop);
    if (top < scroller.scrollTop || top + 2 * LINE_HEIGHT > scroller.scrollTop + scroller.clientHeight) scroller.scrollTop = top - scroller.clientHeight / 3;
  }

  return { element: h("div.code", scroller), highlight };
}
