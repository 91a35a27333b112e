// A graph's kernel calls, with their ops, bytes and benchmarks.

import { h } from "../core/dom.js";
import { formatBytes, formatCount } from "../core/format.js";
import { DataTable } from "../core/table.js";

/**
 * @import { KernelCallData } from "../core/payload.js"
 * @import { Column } from "../core/table.js"
 * @import { KernelLinks, Mark } from "./links.js"
 */

/**
 * @param {KernelCallData[]} calls
 * @param {KernelLinks} links
 * @param {Mark} mark
 * @returns {{ element: HTMLElement, show: Mark }}
 */
export function kernelTable(calls, links, mark) {
  /** @type {Set<number>} */
  let selected = new Set();
  /** @type {DataTable<KernelCallData>} */
  const table = new DataTable({
    rows: calls,
    columns: [
      {
        title: "#",
        hint: "Order in the output code",
        value: (call) => call.index + 1,
        cell: (call) => h("span.muted", call.index + 1),
      },
      { title: "Kernel and its ops", value: (call) => `${call.name} ${call.ops.join(" ")}`, cell: kernelCell },
      bytesColumn("Reads", "read"),
      bytesColumn("Writes", "written"),
      calls.some((call) => call.bench) && {
        title: "Benchmark",
        numeric: true,
        value: (call) => call.bench?.ms,
        cell: benchCell,
      },
    ],
    onSelect: (call) => mark(links.ofCalls([call.index]), table.element),
    isSelected: (call) => selected.has(call.index),
    filter: `Filter ${formatCount(calls.length, "call")}`,
    empty: "This graph runs no kernels.",
  });
  return {
    element: table.element,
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
function kernelCell({ name, kind, ops, prepares }) {
  const counted = [...Map.groupBy(ops, (op) => op)].map(([op, { length }]) =>
    length > 1 ? `${op}\u00a0×${length}` : op,
  );
  const purpose = [counted.join(", "), prepares.length > 0 && `prepares ${prepares.join(", ")}`];
  const breakableName = name.split(/(?<=[_.])/).map((part) => [part, h("wbr")]);
  return h(
    `div.picture-kernel.${kind}`,
    h("div.mono", breakableName),
    h("div.muted", purpose.filter(Boolean).join("; ") || "ops unknown"),
  );
}

/** @param {KernelCallData} call */
function benchCell({ bench }) {
  if (!bench) return null;
  const figures = bench.summary.split(", ").map((figure) => h("div", figure));
  return h("div.picture-figure", { title: bench.lines.join("\n") || null }, figures);
}
