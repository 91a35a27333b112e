// The Source view: the lines that the trace quotes, marked with the compiles, breaks and guards that come from them.

const SOURCE_ORIGINS = { user: "Your code", library: "Libraries", torch: "PyTorch" };
const MOST_MARKS = { compile: 4, resume: 4, ops: 1, guards: 1 };

views.source = {
  title: "Source",
  key: () => `${route.file}:${route.source}`,
  async render(box) {
    if (!run.source)
      return void box.append(card(null, notice("This report was made with --no-dumps, so it holds no source lines.")));
    const files = await readJson(run.source);
    if (!files.length) return void box.append(card(null, h("p.empty", "The trace quotes no line of source.")));
    const file = files.find(({ name }) => name === route.file) ?? files[0];
    const numbers = new Set(file.lines.flatMap(([, , , marks]) => marks.map(([, , rank]) => rank)));
    const ranks = new Map(await Promise.all([...numbers].map(async (number) => [number, await loadRank(number)])));
    const body = h("tbody");
    const wanted = file.lines.findIndex(([number]) => number === routeNumber("source"));
    const rows = file.lines.map((line, at) => [line, file.lines[at - 1]]);
    const more = paged(body, rows, ([line, before]) => sourceRows(line, before, ranks), Math.max(1000, wanted + 200));
    const scroller = h("div.table-scroll", h("table.source", body), more);
    const note = "Only lines that the trace quotes are known; no file is read from disk.";
    fill(
      box,
      h(
        "div.beside.source-view",
        card(null, sourceFiles(files, file)),
        card(null, h("h2.path", file.name), scroller, h("p.footnote", note)),
      ),
    );
    scroller.scrollTop = (body.querySelector(".marked")?.offsetTop ?? 0) - scroller.clientHeight / 3;
  },
};

function sourceFiles(files, current) {
  const entry = (file) => {
    const link = routeLink(
      "a",
      { file: file.name, source: null },
      baseName(file.name),
      h("span.muted", file.lines.length),
    );
    link.title = file.name;
    link.ariaCurrent = file === current ? "page" : null;
    return link;
  };
  const group = ([origin, title]) => {
    const members = files.filter((file) => file.origin === origin);
    return members.length > 0 && [h("h3.muted", title), members.map(entry)];
  };
  return h("nav.files", { "aria-label": "Files" }, Object.entries(SOURCE_ORIGINS).map(group));
}

function sourceRows([number, code, name, marks], before, ranks) {
  const entersFunction = name && name !== before?.[2];
  const text =
    code === null
      ? h("span.muted", { title: "The trace does not quote this line" }, "…")
      : colouredLine(shortened(code, LONGEST_LINE), "python");
  const row = h(
    number === routeNumber("source") ? "tr.marked" : "tr",
    h("th", number),
    h("td.mono", text),
    h("td", h("div.chips", sourceMarks(marks, ranks))),
  );
  return entersFunction ? [h("tr.function", h("td"), h("td", { colspan: 2 }, name)), row] : [row];
}

function sourceMarks(marks, ranks) {
  const markLink = ([kind, text, number, index]) => {
    const compile = ranks.get(number).compiles[index];
    const id = joined([compile?.id, number !== run.firstRank && `on rank ${number}`], " ").join("");
    const target = {
      ...compileRoute(number, index ?? "outside"),
      dump: { guards: "guards", ops: "dynamo_graph" }[kind],
    };
    const badge = {
      compile: () => statusBadge(compile.status, `compile ${id}`),
      resume: () => statusBadge(compile.status, `resumes as ${id}`),
      ops: () => h("span.badge", id ? `ops in ${id}` : "ops"),
      guards: () => h("span.badge", `${formatCount(Number(text), "guard")} in ${id}`),
    }[kind];
    if (badge) return routeLink("a", target, badge());
    return routeLink("a.event", target, eventBadge(kind), " ", h("span", { title: text }, shortened(text, 70)));
  };
  return [...Map.groupBy(marks, ([kind]) => kind).values()].map((alike) => {
    const most = MOST_MARKS[alike[0][0]] ?? 2;
    const onclick = ({ target }) => target.replaceWith(...alike.slice(most).map(markLink));
    return [
      alike.slice(0, most).map(markLink),
      alike.length > most && h("button.inline", { onclick }, `+${alike.length - most}`),
    ];
  });
}
