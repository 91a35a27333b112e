// A table that sorts, filters, and shows a page of rows at a time.

import { present } from "./collections.js";
import { paged, searchInput } from "./controls.js";
import { fill, h, targetWithin } from "./dom.js";
import { onKeys } from "./gestures.js";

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
 * @property {string | null} [hint]
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {Row[]} rows
 * @property {(Column<NoInfer<Row>> | Absent)[]} columns
 * @property {(row: Row) => void} [onSelect]
 * @property {(row: Row) => boolean} [isSelected]
 * @property {string | false} [filter] The label of the filter, if there is to be one.
 * @property {Child} [tools] What stands beside the filter.
 * @property {string} [empty]
 */

const collator = new Intl.Collator("en", { numeric: true });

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
  /** @type {{ column: Column<Row>, descending: boolean } | null} */
  #order = null;

  /** @param {TableOptions<Row>} options */
  constructor(options) {
    const { columns, filter, tools } = (this.#options = options);
    this.#columns = present(columns);
    this.#headers = this.#columns.map((column) => {
      const button = h("button", { onclick: () => this.#sortBy(column) }, column.title);
      return h(column.numeric ? "th.num" : "th", { scope: "col", title: column.hint }, button);
    });
    this.#input = filter ? searchInput(filter) : null;
    this.#input?.addEventListener("input", () => this.#refresh());
    this.#scroller = h("div.table-scroll", h("table.data", h("thead", h("tr", this.#headers)), this.#body), this.#foot);
    this.element = h("div.table", Boolean(filter || tools) && h("div.toolbar", this.#input, tools), this.#scroller);
    this.#refresh();
  }

  showSelection() {
    for (const [line, row] of this.#built) line.classList.toggle("selected", Boolean(this.#options.isSelected?.(row)));
  }

  /** Scrolls the table, but not the page, to the first selected row. */
  revealSelection() {
    const first = () => this.#body.querySelector("tr.selected");
    while (!first() && !this.#more.hidden) this.#more.click();
    const top = first()?.getBoundingClientRect().top;
    const scroller = this.#scroller;
    if (top !== undefined) scroller.scrollTop += top - scroller.getBoundingClientRect().top - scroller.clientHeight / 3;
  }

  /** @param {Column<Row>} column */
  #sortBy(column) {
    const descending = this.#order?.column === column ? !this.#order.descending : Boolean(column.numeric);
    this.#order = { column, descending };
    this.#headers.forEach((header, at) => {
      header.ariaSort = this.#columns[at] !== column ? null : descending ? "descending" : "ascending";
    });
    this.#refresh();
  }

  #refresh() {
    const { rows, empty = "Nothing to show." } = this.#options;
    const needle = this.#input?.value.toLowerCase();
    const shown = needle
      ? rows.filter((row) => this.#columns.some(({ value }) => `${value(row) ?? ""}`.toLowerCase().includes(needle)))
      : [...rows];
    if (this.#order) shown.sort(comparing(this.#order.column, this.#order.descending));
    this.#built.clear();
    this.#more = paged(fill(this.#body), shown, (row) => this.#buildRow(row));
    fill(this.#foot, this.#more, !shown.length && h("p.empty", needle ? "Nothing matches." : empty));
  }

  /** @param {Row} row */
  #buildRow(row) {
    const { isSelected, onSelect } = this.#options;
    const cells = this.#columns.map(({ numeric, cell, value }) => h(numeric ? "td.num" : "td", (cell ?? value)(row)));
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
