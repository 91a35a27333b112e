// The Kernels and Fusion tabs: a picture, the kernel table and three panes, which all show one selection.

import { readJson } from "../core/blobs.js";
import { notice } from "../core/cards.js";
import { fill, h } from "../core/dom.js";
import { kernelTable } from "./kernel_table.js";
import { KernelLinks } from "./links.js";
import { codePanes } from "./panes.js";
import { picture } from "./picture.js";

/**
 * @import { PicturesData } from "../core/payload.js"
 * @import { Graph } from "../core/rank.js"
 * @import { Mark, Marked } from "./links.js"
 */

const PICTURE_TITLES = { kernels: "Kernels", fusion: "Fusion" };

/**
 * By table, so that a selection lasts from one tab to the other.
 * @type {Map<string, Marked>}
 */
const latestMarked = new Map();

/** @param {Graph} graph */
export function pictureTabs(graph) {
  const { pictures } = graph;
  if (!pictures) return [];
  return Object.entries(PICTURE_TITLES).map(([id, title]) => ({
    id,
    title,
    render: (/** @type {HTMLElement} */ box) => renderTab(box, graph, pictures, id),
  }));
}

/** @type {(box: HTMLElement, graph: Graph, pictures: PicturesData, id: string) => Promise<void>} */
async function renderTab(box, graph, { message, table: blob, views, leftOut }, id) {
  const command = `graphtrace draw PATH -o pictures --filter ${graph.name}`;
  const missing = notice(`This report has no picture of this graph, since ${leftOut}. To draw it:`, command);
  if (!blob) return void fill(box, message ? notice(message) : missing);
  const data = await readJson(blob);
  const links = new KernelLinks(data);
  const view = views?.[id];

  /** @type {Mark} */
  const mark = (marked, origin) => {
    latestMarked.set(blob, marked);
    for (const part of [drawing, table, panes]) part?.show(marked, origin);
  };
  const drawing = view?.svg ? await picture(view.svg, links, mark) : null;
  const table = kernelTable(data.calls, links, mark);
  const panes = await codePanes(graph, data, links, mark);
  const folded = view?.folded && " Repeated layers are drawn once; graphtrace draw --unfold draws them all.";
  box.append(
    h(
      "div.pictures",
      !drawing && (view?.message ? notice(view.message) : missing),
      h("div.picture-top", drawing?.element, table.element),
      h("p.footnote", data.remarks, folded, sizesNote(data.sizes)),
      panes.element,
    ),
  );
  drawing?.open();
  mark(latestMarked.get(blob) ?? links.ofCalls([]), null);
}

/** @param {Record<string, number>} sizes */
function sizesNote(sizes) {
  const values = Object.entries(sizes).map(([symbol, size]) => `${symbol} = ${size}`);
  return values.length > 0 && ` Bytes are for the sizes at compile time: ${values.join(", ")}.`;
}
