// The Kernels and Fusion tabs: a picture, the kernel table and three panes, which all show one selection.

import { readJson } from "../core/blobs.js";
import { notice } from "../core/cards.js";
import { fill, h } from "../core/dom.js";
import { focusedControl } from "../core/focus.js";
import { route } from "../core/route.js";
import { kernelTable } from "./kernel_table.js";
import { KernelLinks, choiceRoute, routeChoice } from "./links.js";
import { codePanes } from "./panes.js";
import { picture } from "./picture.js";

/**
 * @import { PicturesData } from "../core/payload.js"
 * @import { Graph } from "../core/rank.js"
 * @import { Remember } from "../core/slot.js"
 * @import { Choose, Show } from "./links.js"
 */

const PICTURE_TITLES = { kernels: "Kernels", fusion: "Fusion" };

/**
 * @param {Graph} graph
 * @param {Remember} remember
 */
export function pictureTabs(graph, remember) {
  const { pictures } = graph;
  if (!pictures) return [];
  return Object.entries(PICTURE_TITLES).map(([id, title]) => ({
    id,
    title,
    render: (/** @type {HTMLElement} */ box) => renderTab(box, graph, pictures, id, remember),
  }));
}

/** @type {(box: HTMLElement, graph: Graph, pictures: PicturesData, id: string, remember: Remember) => Promise<void>} */
async function renderTab(box, graph, { message, table: blob, views, leftOut }, id, remember) {
  const command = `graphtrace draw PATH -o pictures --filter ${graph.name}`;
  const missing = notice(`This report has no picture of this graph, since ${leftOut}. To draw it:`, command);
  if (!blob) return void fill(box, message ? notice(message) : missing);
  const data = await readJson(blob);
  const links = new KernelLinks(data);
  const view = views?.[id];

  /** @type {Choose} */
  const choose = (choice, origin) => {
    remember(choiceRoute(choice));
    show(links.markedBy(choice), origin);
    bringIntoWindow();
  };
  /** @type {Show} */
  const show = (marked, origin) => {
    for (const part of [drawing, table, panes]) part?.show(marked, origin);
  };
  // The tab fits the window, so that no part of it changes out of sight.
  const bringIntoWindow = () => element.scrollIntoView({ block: "nearest" });
  const drawing = view?.svg ? await picture(view.svg, links, choose, remember) : null;
  const table = kernelTable(data.calls, choose);
  const panes = await codePanes(graph, data, links, choose, remember);
  const marked = links.markedBy(routeChoice());
  const folded = view?.folded && " Repeated layers are drawn once; graphtrace draw --unfold draws them all.";
  const element = h(
    "div.pictures",
    route.kernel !== undefined && !marked.calls.size && notice(`This graph has no kernel call ${route.kernel}.`),
    !drawing && (view?.message ? notice(view.message) : missing),
    h("div.picture-top", drawing?.element, table.element),
    h("p.footnote", data.remarks, folded, sizesNote(data.sizes)),
    panes.element,
  );
  box.append(element);
  drawing?.open();
  panes.open();
  show(marked, null);
  // Whoever goes from graph to graph in the view above must keep that view in sight.
  const worksElsewhere = focusedControl() !== null && !element.contains(focusedControl());
  if (routeChoice() || !worksElsewhere) bringIntoWindow();
  if (routeChoice() && worksElsewhere) table.focusSelection();
}

/** @param {Record<string, number>} sizes */
function sizesNote(sizes) {
  const values = Object.entries(sizes).map(([symbol, size]) => `${symbol} = ${size}`);
  return values.length > 0 && ` Bytes are for the sizes at compile time: ${values.join(", ")}.`;
}
