// Source or pre-grad graph, post-grad graph and output code, side by side. A click in one marks the other two.

import { readDump } from "../core/blobs.js";
import { CodeView } from "../core/code_view.js";
import { present } from "../core/collections.js";
import { segmented } from "../core/controls.js";
import { fill, h } from "../core/dom.js";
import { maskNotice } from "../core/dump_notices.js";
import { sourcePane } from "./source_pane.js";

/**
 * @import { Child } from "../core/dom.js"
 * @import { KernelCallData, KernelTableData } from "../core/payload.js"
 * @import { Graph } from "../core/rank.js"
 * @import { KernelLinks, Mark, Marked } from "./links.js"
 */

/** @typedef {{ title: string, text: string, element: HTMLElement, show: (marked: Marked) => void }} Pane */

/**
 * @param {Graph} graph
 * @param {KernelTableData} data
 * @param {KernelLinks} links
 * @param {Mark} mark
 * @returns {Promise<{ element: Child, show: Mark }>}
 */
export async function codePanes(graph, data, links, mark) {
  /**
   * @param {string | null} id
   * @param {(marked: Marked) => number[]} linesOf
   * @param {(line: number) => Marked} markedAt
   * @returns {Promise<Pane | null>}
   */
  async function dumpPane(id, linesOf, markedAt) {
    const dump = id && graph.dumps.get(id);
    if (!dump) return null;
    const text = await readDump(dump);
    /** @type {CodeView} */
    const view = new CodeView(text, "python", (line) => mark(markedAt(line), view.element));
    return { title: dump.title, text, element: view.element, show: (marked) => view.mark(linesOf(marked)) };
  }

  const source = quotedSourcePane(data, links, mark);
  const [early, lowered, output] = await Promise.all([
    dumpPane(
      data.earlyDump,
      (marked) => links.nodesIn(marked).flatMap((node) => data.earlyLines[node.earlyLines]),
      (line) => links.ofNodesWhere((node) => data.earlyLines[node.earlyLines].includes(line)),
    ),
    dumpPane(
      data.graphDump,
      (marked) => links.nodesIn(marked).map((node) => node.line),
      (line) => links.ofNodesWhere((node) => node.line === line),
    ),
    dumpPane(
      "output_code",
      (marked) => [...marked.calls].flatMap((call) => codeLines(data.calls[call])),
      (line) => links.ofCalls(data.calls.filter((call) => codeLines(call).includes(line)).map((call) => call.index)),
    ),
  ]);
  const panes = present([source, early, lowered, output]);
  let latest = links.ofCalls([]);

  const firstBody = paneBody(source);
  const firstTitle =
    early &&
    segmented("First pane", { source: source.title, early: early.title }, "source", (choice) => {
      const pane = choice === "source" ? source : early;
      fill(firstBody, h("div.code", pane.element));
      pane.show(latest);
    });
  const columns = h(
    "div.picture-panes",
    paneColumn("Source", firstTitle?.element ?? source.title, firstBody),
    paneColumn("Graph", lowered?.title ?? "Post-grad graph", paneBody(lowered)),
    paneColumn("Output code", "Output code", paneBody(output)),
  );
  return {
    element: [maskNotice(panes.map(({ text }) => text)), columns],
    show(marked, origin) {
      latest = marked;
      for (const { element, show } of panes) {
        const top = element.scrollTop;
        show(marked);
        if (element === origin) element.scrollTop = top;
      }
    },
  };
}

/** @type {(data: KernelTableData, links: KernelLinks, mark: Mark) => Pane} */
function quotedSourcePane({ sources }, links, mark) {
  const pane = sourcePane(sources, (position) =>
    mark(
      links.ofNodesWhere((node) => node.source === position),
      pane.element,
    ),
  );
  return {
    title: "Source",
    text: sources.map(({ code }) => code).join("\n"),
    element: pane.element,
    show: (marked) => pane.mark(links.nodesIn(marked).flatMap((node) => node.source ?? [])),
  };
}

/** @param {Pane | null} pane */
const paneBody = (pane) =>
  h("div.picture-pane-body", pane ? h("div.code", pane.element) : h("p.empty", "Not in this report."));

/** @type {(label: string, title: Child, body: HTMLElement) => HTMLElement} */
const paneColumn = (label, title, body) => h("section.picture-pane", { "aria-label": label }, h("h3", title), body);

/**
 * The line that calls a kernel, and those that define it.
 * @param {KernelCallData} call
 */
function codeLines({ line, definition }) {
  if (!definition) return [line];
  return [line, ...Array.from({ length: definition.last - definition.first + 1 }, (_, at) => definition.first + at)];
}
