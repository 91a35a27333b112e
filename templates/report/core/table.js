// A table that sorts, filters, and shows a page of rows at a time.

const collator = new Intl.Collator("en", { numeric: true });

/**
 * A column is { title, value(row), cell(row), numeric, hint }; `value` sorts and filters, and is shown if there is
 * no `cell`. `sort` is the index of a column, `filter` the filter's placeholder, `tools` what stands beside it.
 * The element's `showSelection()` marks the rows for which `isSelected(row)` holds.
 */
function dataTable({ columns, rows, onSelect, isSelected, sort, filter, tools, empty = "Nothing to show." }) {
  const shownColumns = columns.filter(Boolean);
  const rowOf = new WeakMap();
  const body = h("tbody");
  const foot = h("div");
  const input = filter
    ? h("input", { type: "search", placeholder: filter, "aria-label": filter, oninput: refresh })
    : null;
  let sorted = columns[sort];
  let descending = sorted?.numeric;

  const headers = shownColumns.map((column) => {
    const onclick = () => {
      descending = sorted === column ? !descending : column.numeric;
      sorted = column;
      refresh();
    };
    return h(
      column.numeric ? "th.num" : "th",
      { scope: "col", title: column.hint },
      h("button", { onclick }, column.title),
    );
  });

  function compare(left, right) {
    const [a, b] = [sorted.value(left), sorted.value(right)];
    if (a == null || b == null) return (a == null) - (b == null);
    return (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
  }

  function buildRow(row) {
    const cells = shownColumns.map((column) => h(column.numeric ? "td.num" : "td", (column.cell ?? column.value)(row)));
    const element = h("tr", cells);
    rowOf.set(element, row);
    if (isSelected?.(row)) element.classList.add("selected");
    if (!onSelect) return element;
    element.tabIndex = 0;
    element.addEventListener("click", (event) => !event.target.closest("a, button, details") && onSelect(row));
    element.addEventListener("keydown", (event) => event.key === "Enter" && event.target === element && onSelect(row));
    return element;
  }

  function refresh() {
    const needle = input?.value.toLowerCase();
    const matches = (row) => shownColumns.some((column) => `${column.value(row) ?? ""}`.toLowerCase().includes(needle));
    const shown = needle ? rows.filter(matches) : [...rows];
    if (sorted) shown.sort(compare);
    headers.forEach((header, at) => {
      header.ariaSort = shownColumns[at] !== sorted ? null : descending ? "descending" : "ascending";
    });
    fill(foot, paged(fill(body), shown, buildRow), !shown.length && h("p.empty", needle ? "Nothing matches." : empty));
  }

  refresh();
  const table = h("div.table-scroll", h("table.data", h("thead", h("tr", headers)), body), foot);
  const element = h("div.table", (input || tools) && h("div.toolbar", input, tools), table);
  element.showSelection = () => {
    for (const line of body.children) line.classList.toggle("selected", isSelected(rowOf.get(line)));
  };
  return element;
}
