// A graph's kernel calls, with their ops, bytes and times.

import { h } from "../core/dom.js";
import { formatBytes, formatCount, shortened } from "../core/format.js";
import { DataTable } from "../core/table.js";
import { timeColumns } from "../core/time_columns.js";
import { kernelChoice } from "./links.js";

/**
 * @import { KernelCallData } from "../core/payload.js"
 * @import { Column } from "../core/table.js"
 * @import { Choose, Show } from "./links.js"
 */

const LONGEST_NAME = 140;

/**
 * @param {KernelCallData[]} calls
 * @param {Choose} choose
 * @returns {{ element: HTMLElement, show: Show, focusSelection: () => void }}
 */
export function kernelTable(calls, choose) {
  /** @type {Set<number>} */
  let selected = new Set();
  /** @type {DataTable<KernelCallData>} */
  const table = new DataTable({
    name: "calls",
    rows: calls,
    columns: [
      {
        title: "#",
        hint: "Order in the output code",
        value: (call) => call.index + 1,
        cell: (call) => h("span.muted", call.index + 1),
      },
      { title: "Kernel and its ops", value: kernelWords, cell: kernelCell },
      bytesColumn("Reads", "read"),
      bytesColumn("Writes", "written"),
      ...timeColumns(calls, ({ times }) => times),
    ],
    onSelect: (call) => choose(kernelChoice(call.index), table.element),
    isSelected: (call) => selected.has(call.index),
    filter: `Filter ${formatCount(calls.length, "call")}`,
    empty: "This graph runs no kernels.",
  });
  return {
    element: table.element,
    focusSelection() {
      const row = table.element.querySelector("tr.selected");
      if (row instanceof HTMLElement) row.focus({ preventScroll: true });
    },
    show(marked, origin) {
      selected = marked.calls;
      table.showSelection();
      if (selected.size && origin !== table.element) table.revealSelection();
    },
  };
}

/** @type {(title: string, field: "read" | "written") => Column<KernelCallData>} */
function bytesColumn(title, field) {
  return {
    title,
    numeric: true,
    hint: "Each element of each buffer counts once",
    value: (call) => call[field],
    cell: ({ [field]: bytes }) => (bytes === null ? h("span.muted", "unknown") : formatBytes(bytes)),
  };
}

/** @param {KernelCallData} call */
export const kernelWords = ({ name, ops }) => `${name} ${ops.join(" ")}`;

/** @param {KernelCallData} call */
export function kernelCell({ name, kind, ops, prepares }) {
  const counted = [...Map.groupBy(ops, (op) => op)].map(([op, { length }]) =>
    length > 1 ? `${op}\u00a0×${length}` : op,
  );
  const purpose = [counted.join(", "), prepares.length > 0 && `prepares ${prepares.join(", ")}`];
  // A library's kernels have names of hundreds of letters.
  const breakableName = shortened(name, LONGEST_NAME)
    .split(/(?<=[_.])/)
    .map((part) => [part, h("wbr")]);
  return h(
    `div.picture-kernel.${kind}`,
    h("div.mono", { title: name.length > LONGEST_NAME ? name : null }, breakableName),
    h("div.muted", purpose.filter(Boolean).join("; ") || "ops unknown"),
  );
}
