// The Timeline view. The table of graphs fills the place of the panel until one is chosen.

import { h } from "../core/dom.js";
import { graphRoute } from "../core/route.js";
import { run } from "../core/run.js";
import { DataTable } from "../core/table.js";
import { Timeline } from "../timeline/timeline.js";
import { graphColumns, launchNote } from "./graph_columns.js";

/** @type {import("../core/slot.js").View} */
export const timelineView = {
  title: "Timeline",
  applies: () => run.hasEvents || run.ranks.some((rank) => rank.executions),
  async render(box) {
    const timeline = await Timeline.mount(box);
    const table = new DataTable({
      name: "graphs",
      rows: run.graphs,
      columns: graphColumns(run.graphs, run.ranks.length > 1),
      onSelect: (graph) => timeline.select(graphRoute(graph.rank, graph.name)),
    });
    if (run.graphs.length) box.append(h("section.card.until-detail", table.element, launchNote(run.graphs)));
    return () => timeline.followRoute();
  },
};
