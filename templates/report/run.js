// The Run view: the ranks and their files, and all that was not recorded, not read, not checked or left out.

const NEVER_RECORDED =
  "Eager code and its collectives, other backends than Inductor, AOTInductor at run time, graphs with no ops and " +
  "CUDA graphs that the script captures itself are never on the timeline.";

views.run = {
  title: "Run",
  count: () => run.problems.length,
  render(box) {
    const list = (title, lines) =>
      lines.length > 0 &&
      card(
        title,
        h(
          "ul.plain",
          lines.map((line) => h("li", line)),
        ),
      );
    const facts = factList([
      ["Script", run.script],
      ["Started", run.started],
      ["PyTorch", run.torch],
      ["Missing ranks", formatRanges(run.missingRanks, 50)],
      [
        "Groups with the same order",
        run.ranks.length > 1 &&
          run.groups
            .slice(0, 20)
            .map((group) => formatRanks(group, 12))
            .join("\n"),
      ],
      [
        "Secrets",
        run.masksSecrets ? "Environment values that look like secrets are masked." : "Not masked (--keep-secrets).",
      ],
      ["Made by", document.querySelector("meta[name=generator]").content],
    ]);
    fill(
      box,
      run.problems.length > 0 && card("Reading problems", problemTable()),
      card("This run", facts),
      h(
        "div.columns",
        list("Checked", run.checked),
        list("Not checked", run.notChecked),
        list("Not recorded, or left out", [...run.timelineNotes, ...run.notes, NEVER_RECORDED]),
      ),
      card("Ranks", rankTable()),
    );
  },
};

function problemTable() {
  const column = (title, at, more) => ({ title, value: (row) => row[at], ...more });
  const cause = { cell: ([slug]) => h("span.badge.warning", slug) };
  const file = { cell: ([, , name]) => h("span.path", name) };
  const columns = [
    column("Cause", 0, cause),
    column("What happened", 1),
    column("File", 2, file),
    column("Line", 3, { numeric: true }),
    column("Times", 4, { numeric: true }),
  ];
  return dataTable({ rows: run.problems, columns });
}

function rankTable() {
  const ending = ({ ended, error }) =>
    error ? `raised ${error}` : ended ? "exited" : ended === false ? "killed, or still running" : "unknown";
  const count = (title, field) => ({
    title,
    numeric: true,
    value: (row) => row[field],
    cell: (row) => formatNumber(row[field]),
  });
  const files = (row) => row.files.map((file) => h("div.path.muted", { title: file }, baseName(file)));
  return dataTable({
    rows: run.ranks,
    filter: run.ranks.length > MOST_OPEN_LANES && "Filter by host, end or file",
    columns: [
      { title: "Rank", value: (row) => row.number },
      run.ranks.some((row) => row.host) && { title: "Host", value: (row) => row.host },
      { title: "Process", value: (row) => row.pids.join(", ") },
      {
        title: "End",
        value: ending,
        cell: (row) => h(row.error || row.ended === false ? "span.error" : "span", ending(row)),
      },
      count("Compiles", "compiles"),
      count("Graphs", "graphs"),
      run.hasOrder && count("Executions", "executions"),
      { title: "Files", value: (row) => row.files.join(" "), cell: files },
    ],
  });
}
