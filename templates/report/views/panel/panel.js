// The panel under every view: the selected graph or compile, with a tab for each of its dumps.

import { card, notice } from "../../core/cards.js";
import { fill, h } from "../../core/dom.js";
import { capitalised } from "../../core/format.js";
import { route, routeNumber, routeRank } from "../../core/route.js";
import { executionFacts } from "../../timeline/descriptions.js";
import { loadLane } from "../../timeline/load_lane.js";
import { panelHeader } from "./header.js";
import { routeSelection } from "./selection.js";
import { panelTabs } from "./tabs.js";

/** @import { Selection } from "./selection.js" */

/** @type {import("../../core/route.js").Field[]} */
const FIELDS = [
  "rank",
  "graph",
  "compile",
  "dump",
  "line",
  "find",
  "form",
  "wrap",
  "kernel",
  "mark",
  "pane",
  "enlarged",
];

/** @type {import("../../core/slot.js").View} */
export const panel = {
  key: () => JSON.stringify([routeRank(), ...FIELDS.map((field) => route[field])]),
  async render(box, remember) {
    const selection = await routeSelection();
    if (!selection) return void fill(box, card(null, notice(whatIsMissing())));
    const tabs = panelTabs(selection, remember);
    const body = h("div", { role: "tabpanel" });
    const execution = h("p.execution");
    const update = async () => void fill(execution, await selectedExecution(selection));
    box.append(h("section.card.detail", panelHeader(selection, execution), tabs.element, body));
    await update();
    await tabs.current.render(body);
    return update;
  },
};

function whatIsMissing() {
  const what = route.graph === undefined ? `compile at position ${route.compile}` : `graph “${route.graph}”`;
  return `This report has no ${what} on rank ${route.rank ?? routeRank()}.`;
}

/** @param {Selection} selection */
async function selectedExecution({ rank, graph }) {
  const index = routeNumber("at");
  if (!graph || index === null) return null;
  const lane = await loadLane(rank.number);
  return lane.holds(index) ? capitalised(executionFacts(lane, index)) : null;
}
