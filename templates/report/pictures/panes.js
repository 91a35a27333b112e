// Source or pre-grad graph, post-grad graph and output code, side by side. A click in one marks the other two.

import { readDump } from "../core/blobs.js";
import { CodeView } from "../core/code_view.js";
import { present } from "../core/collections.js";
import { segmented } from "../core/controls.js";
import { fill, h } from "../core/dom.js";
import { maskNotice } from "../core/dump_notices.js";
import { firstOwnLine, kernelStart } from "../core/output_code.js";
import { route } from "../core/route.js";
import { codeLines } from "./links.js";
import { sourcePane } from "./source_pane.js";

/**
 * @import { Child } from "../core/dom.js"
 * @import { KernelCallData, KernelTableData } from "../core/payload.js"
 * @import { Graph } from "../core/rank.js"
 * @import { Remember } from "../core/slot.js"
 * @import { Choose, KernelLinks, Marked, Part, Show } from "./links.js"
 */

/** @typedef {{ title: string, text: string, element: HTMLElement, show: (marked: Marked) => void }} Pane */

/**
 * @param {Graph} graph
 * @param {KernelTableData} data
 * @param {KernelLinks} links
 * @param {Choose} choose
 * @param {Remember} remember
 * @returns {Promise<{ element: Child, show: Show, open: () => void }>} Call `open` once it is in the page.
 */
export async function codePanes(graph, data, links, choose, remember) {
  /**
   * @param {Part} part
   * @param {string | null} id
   * @param {(view: CodeView, marked: Marked) => void} show
   */
  async function dumpPane(part, id, show) {
    const dump = id && graph.dumps.get(id);
    if (!dump) return null;
    const text = await readDump(dump);
    /** @type {CodeView} */
    const view = new CodeView(text, "python", (number) => choose({ part, number }, view.element));
    return {
      title: dump.title,
      text,
      view,
      element: view.element,
      show: (/** @type {Marked} */ marked) => show(view, marked),
    };
  }

  const source = quotedSourcePane(data, links, choose);
  const [early, lowered, output] = await Promise.all([
    dumpPane("early", data.earlyDump, (view, marked) =>
      view.mark(links.nodesIn(marked).flatMap((node) => data.earlyLines[node.earlyLines])),
    ),
    dumpPane("graph", data.graphDump, (view, marked) => view.mark(links.nodesIn(marked).map((node) => node.line))),
    dumpPane("code", "output_code", (view, marked) =>
      markCalls(
        view,
        [...marked.calls].map((call) => data.calls[call]),
      ),
    ),
  ]);
  const panes = present([source, early, lowered, output]);
  let latest = links.markedBy(null);

  const opensEarly = early && route.pane === "early";
  const firstBody = paneBody(opensEarly ? early : source);
  const firstTitle =
    early &&
    segmented("First pane", { source: source.title, early: early.title }, opensEarly ? "early" : "source", (choice) => {
      const pane = choice === "source" ? source : early;
      fill(firstBody, h("div.code", pane.element));
      pane.show(latest);
      remember({ pane: choice === "early" ? choice : null });
    });
  const columns = h(
    "div.picture-panes",
    paneColumn("Source", firstTitle?.element ?? source.title, firstBody),
    paneColumn("Graph", lowered?.title ?? "Post-grad graph", paneBody(lowered)),
    paneColumn("Output code", "Output code", paneBody(output)),
  );
  return {
    element: [maskNotice(panes.map(({ text }) => text)), columns],
    open: () => output?.view.scrollToLine(firstOwnLine(output.view.lines)),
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

/** @type {(view: CodeView, calls: KernelCallData[]) => void} */
function markCalls(view, calls) {
  view.mark(calls.flatMap(codeLines));
  const [first] = calls;
  if (first?.definition) view.scrollToLine(kernelStart(view.lines, first.definition));
}

/** @type {(data: KernelTableData, links: KernelLinks, choose: Choose) => Pane} */
function quotedSourcePane({ sources }, links, choose) {
  const pane = sourcePane(sources, (position) => choose({ part: "source", number: position + 1 }, pane.element));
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
