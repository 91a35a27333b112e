// The panel's tabs: the stages of the compiler in order, the pictures and the summary, and a menu of all other dumps.

import { notice } from "../../core/cards.js";
import { present } from "../../core/collections.js";
import { menu } from "../../core/controls.js";
import { fill, h } from "../../core/dom.js";
import { shortened } from "../../core/format.js";
import { onKeys } from "../../core/gestures.js";
import { go, route } from "../../core/route.js";
import { run } from "../../core/run.js";
import { pictureTabs } from "../../pictures/tab.js";
import { renderDump } from "./dump.js";
import { summary } from "./summary.js";

/**
 * @import { Child } from "../../core/dom.js"
 * @import { Dump } from "../../core/rank.js"
 * @import { Remember } from "../../core/slot.js"
 * @import { Selection } from "./selection.js"
 */

/** @typedef {{ id: string, title: string, render: (box: HTMLElement) => void | Promise<void> }} Tab */

const STAGES = ["exported_program", "dynamo_graph", "guards", "aot_graph", "post_grad_graph", "output_code"];
const OPENING = { graph: ["output_code", "post_grad_graph", "dynamo_graph"], compile: ["exported_program"] };

/** @param {string} id */
const choose = (id) => go({ dump: id, line: null, find: null, form: null });

/** @type {(selection: Selection, remember: Remember) => { element: Child, current: Tab }} */
export function panelTabs(selection, remember) {
  const { graph, dumps } = selection;
  /** @type {(dump: Dump) => Tab} */
  const dumpTab = (dump) => ({
    id: dump.id,
    title: dump.title,
    render: (box) => renderDump(box, selection, dump, remember),
  });
  /** @type {Tab} */
  const summaryTab = {
    id: "summary",
    title: graph ? "Metrics" : "Summary",
    render: (box) => void fill(box, summary(selection)),
  };
  const stages = present(STAGES.map((id) => dumps.get(id))).map(dumpTab);
  const shown = graph ? [...stages, ...pictureTabs(graph, remember), summaryTab] : [summaryTab, ...stages];
  const more = [...dumps.values()].filter(({ id }) => !STAGES.includes(id)).map(dumpTab);
  const wanted = [route.dump, route.dump === "metrics" && "summary", ...OPENING[graph ? "graph" : "compile"]];
  const current = wanted.map((id) => [...shown, ...more].find((tab) => tab.id === id)).find(Boolean) ?? summaryTab;
  const tabs = h("div.tabs", tabList(shown, current), more.length > 0 && moreMenu(more, current));
  // Where there are no dumps at all, the summary says why.
  const lacking = dumps.size > 0 && route.dump && !wanted.slice(0, 2).includes(current.id);
  return { element: [tabs, lacking && lackNotice(route.dump ?? "", current)], current };
}

/** @type {(id: string, current: Tab) => HTMLElement} */
function lackNotice(id, current) {
  const title = Object.hasOwn(run.dumpTitles, id) ? run.dumpTitles[id] : id;
  return notice(`There is no “${title}” here, so this is “${current.title}”.`);
}

/** @type {(tabs: Tab[], current: Tab) => HTMLElement} */
function tabList(tabs, current) {
  const buttons = tabs.map(({ id, title }) =>
    h(
      "button",
      { role: "tab", "aria-selected": id === current.id, "data-focus": `tab ${id}`, onclick: () => choose(id) },
      title,
    ),
  );
  buttons.forEach((button, at) => {
    onKeys(button, { ArrowLeft: () => buttons[at - 1]?.focus(), ArrowRight: () => buttons[at + 1]?.focus() });
  });
  return h("div", { role: "tablist", "aria-label": "Dumps" }, buttons);
}

/** @type {(tabs: Tab[], current: Tab) => HTMLElement} */
function moreMenu(tabs, current) {
  const options = tabs.map(({ id, title }) => ({ value: id, title: shortened(title, 70) }));
  const inUse = tabs.includes(current);
  const select = menu(
    "More dumps",
    [{ value: "", title: `More (${tabs.length})` }, ...options],
    inUse ? current.id : "",
    choose,
  );
  select.options[0].disabled = true;
  select.classList.toggle("current", inUse);
  return select;
}
