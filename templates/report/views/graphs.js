// The Graphs view: every graph with its calls and times, on all ranks together or on one.

import { card } from "../core/cards.js";
import { menu } from "../core/controls.js";
import { fill } from "../core/dom.js";
import { rankOptions } from "../core/links.js";
import { loadRank } from "../core/rank.js";
import { go, graphRoute, route, routeNumber, routeRank } from "../core/route.js";
import { knownRank, run } from "../core/run.js";
import { DataTable } from "../core/table.js";
import { benchNotices } from "../core/time_columns.js";
import { graphColumns, launchNote } from "./graph_columns.js";

/** @import { RunGraph } from "../core/payload.js" */

/** @type {import("../core/slot.js").View} */
export const graphsView = {
  title: "Graphs",
  applies: () => run.graphs.length > 0,
  count: () => run.graphs.length,
  key: () => route.only,
  async render(box) {
    const only = knownRank(routeNumber("only"));
    const rows = only === null ? run.graphs : await graphsOfRank(only);
    const ranks = [{ value: "", title: "All ranks" }, ...rankOptions()];
    /** @type {number | undefined} */
    let selected;
    const table = new DataTable({
      name: "graphs",
      rows,
      columns: graphColumns(rows, only === null && run.ranks.length > 1),
      filter: "Filter graphs",
      tools: run.ranks.length > 1 && menu("Rank", ranks, only ?? "", (rank) => go({ only: rank || null })),
      empty: "Inductor compiled no graph on this rank.",
      onSelect: (graph) => go(graphRoute(graph.rank, graph.name)),
      isSelected: (graph) => graph.row === selected,
    });
    fill(box, card(null, benchNotices(), table.element, launchNote(rows)));
    const update = async () => {
      selected = (await loadRank(routeRank())).graphs.find(({ name }) => name === route.graph)?.row;
      table.showSelection();
    };
    await update();
    return update;
  },
};

/** @type {(rank: number) => Promise<RunGraph[]>} */
async function graphsOfRank(rank) {
  const { graphs } = await loadRank(rank);
  return graphs.map((graph) => {
    const { times, estimates } = run.graphs[graph.row];
    return { ...graph, rank, ranks: [rank], times, estimates: estimates.filter(({ ranks }) => ranks.includes(rank)) };
  });
}
