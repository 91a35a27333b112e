// A table that sorts, filters, and shows a page of rows at a time.

import { present } from "./collections.js";
import { paged, searchInput } from "./controls.js";
import { fill, h, styled, targetWithin } from "./dom.js";
import { onKeys } from "./gestures.js";
import { remember, route } from "./route.js";

/**
 * @import { Absent } from "./collections.js"
 * @import { Child } from "./dom.js"
 */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => string | number | null | undefined} value Sorts and filters, and is shown if there is no `cell`.
 * @property {(row: Row) => Child} [cell]
 * @property {boolean} [numeric]
 * @property {boolean} [wraps] For a numeric column whose title or cells can be long.
 * @property {string | null} [hint]
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} [name] Under which the URL holds its order and its filter.
 * @property {Row[]} rows
 * @property {Column<NoInfer<Row>>} [largestFirst] The order until the user chooses another.
 * @property {(Column<NoInfer<Row>> | Absent)[]} columns
 * @property {(row: Row) => void} [onSelect]
 * @property {(row: Row) => boolean} [isSelected]
 * @property {string | false} [filter] The label of the filter, if there is to be one.
 * @property {Child} [tools] What stands beside the filter.
 * @property {string} [empty]
 */

const collator = new Intl.Collator("en", { numeric: true });

/**
 * The latest of each name.
 * @type {Map<string, { followRoute: () => void }>}
 */
const namedTables = new Map();

/** For going back and forward, which builds no table anew. */
export function tablesFollowRoute() {
  for (const table of namedTables.values()) table.followRoute();
}

/**
 * A bar beside a figure.
 * @param {number} share Of the longest.
 */
export const meter = (share) => h("span.meter", styled(h("span"), { width: `${100 * share}%` }));

/** @template Row */
export class DataTable {
  #options;
  #columns;
  #headers;
  #input;
  #scroller;
  #body = h("tbody");
  #foot = h("div");
  #more = h("button");
  /** @type {Map<HTMLElement, Row>} */
  #built = new Map();
  // A column's title, after "-" for the largest first.
  #sort = "";

  /** @param {TableOptions<Row>} options */
  constructor(options) {
    const { name, columns, filter, tools } = (this.#options = options);
    this.#columns = present(columns);
    this.#headers = this.#columns.map((column) => {
      const button = h("button", { onclick: () => this.#sortBy(column) }, column.title);
      return h(`th.${cellClass(column)}`, { scope: "col", title: column.hint }, button);
    });
    this.#input = filter ? searchInput(filter) : null;
    this.#input?.addEventListener("input", () => this.#choose(this.#sort));
    this.#scroller = h("div.table-scroll", h("table.data", h("thead", h("tr", this.#headers)), this.#body), this.#foot);
    this.element = h("div.table", Boolean(filter || tools) && h("div.toolbar", this.#input, tools), this.#scroller);
    if (name) namedTables.set(name, this);
    this.#readRoute();
    this.#refresh();
  }

  followRoute() {
    if (this.element.isConnected && this.#readRoute()) this.#refresh();
  }

  showSelection() {
    for (const [line, row] of this.#built) line.classList.toggle("selected", Boolean(this.#options.isSelected?.(row)));
  }

  /** Scrolls the table, but not the page, to the first selected row. */
  revealSelection() {
    const first = () => this.#body.querySelector("tr.selected");
    while (!first() && !this.#more.hidden) this.#more.click();
    const [row, frame] = [first()?.getBoundingClientRect(), this.#scroller.getBoundingClientRect()];
    if (row)
      this.#scroller.scrollTop += row.top - frame.top - Math.max(frame.height - row.height, frame.height / 2) / 2;
  }

  /** @param {Column<Row>} column */
  #sortBy(column) {
    const order = this.#order();
    const descending = order?.column === column ? !order.descending : Boolean(column.numeric);
    this.#choose(`${descending ? "-" : ""}${column.title}`);
  }

  /** @param {string} sort */
  #choose(sort) {
    const { name } = this.#options;
    this.#sort = sort;
    if (name) remember({ [`sort.${name}`]: sort || null, [`filter.${name}`]: this.#input?.value || null });
    this.#refresh();
  }

  /** Tells whether the URL had anything new. */
  #readRoute() {
    const { name } = this.#options;
    if (!name) return false;
    const [sort, filter] = [route[`sort.${name}`] ?? "", route[`filter.${name}`] ?? ""];
    const differs = sort !== this.#sort || filter !== (this.#input?.value ?? filter);
    this.#sort = sort;
    if (this.#input && differs) this.#input.value = filter;
    return differs;
  }

  #order() {
    const { largestFirst } = this.#options;
    const column = this.#columns.find(({ title }) => title === this.#sort.replace(/^-/, ""));
    if (column) return { column, descending: this.#sort.startsWith("-") };
    return largestFirst && { column: largestFirst, descending: true };
  }

  #refresh() {
    const { rows, empty = "Nothing to show." } = this.#options;
    const needle = this.#input?.value.toLowerCase();
    const shown = needle
      ? rows.filter((row) => this.#columns.some(({ value }) => `${value(row) ?? ""}`.toLowerCase().includes(needle)))
      : [...rows];
    const order = this.#order();
    if (order) shown.sort(comparing(order.column, order.descending));
    this.#headers.forEach((header, at) => {
      header.ariaSort = this.#columns[at] !== order?.column ? null : order.descending ? "descending" : "ascending";
    });
    this.#built.clear();
    this.#more = paged(fill(this.#body), shown, (row) => this.#buildRow(row));
    fill(this.#foot, this.#more, !shown.length && h("p.empty", needle ? "Nothing matches." : empty));
  }

  /** @param {Row} row */
  #buildRow(row) {
    const { isSelected, onSelect } = this.#options;
    const cells = this.#columns.map((column) => h(`td.${cellClass(column)}`, (column.cell ?? column.value)(row)));
    const line = h(isSelected?.(row) ? "tr.selected" : "tr", cells);
    this.#built.set(line, row);
    if (!onSelect) return line;
    line.tabIndex = 0;
    line.addEventListener("click", (event) => {
      if (!targetWithin(event, "a, button, details")) onSelect(row);
    });
    onKeys(line, { Enter: () => onSelect(row) });
    return line;
  }
}

/** @type {(column: { numeric?: boolean, wraps?: boolean }) => string} */
const cellClass = ({ numeric, wraps }) => present([numeric && "num", wraps && "wraps"]).join(".");

/**
 * Rows without a value come last either way.
 * @template Row
 * @param {Column<Row>} column
 * @param {boolean} descending
 * @returns {(left: Row, right: Row) => number}
 */
function comparing({ value }, descending) {
  return (left, right) => {
    const [a, b] = [value(left), value(right)];
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    const order = typeof a === "number" && typeof b === "number" ? a - b : collator.compare(`${a}`, `${b}`);
    return descending ? -order : order;
  };
}
