// The Compiles view: one rank's compiles as a table, and beside it the tree of the stacks that started them.

import { cacheBadge, statusBadge, swatch } from "../core/badges.js";
import { card } from "../core/cards.js";
import { fill, h, styled } from "../core/dom.js";
import { formatCount, formatDuration, formatPlace } from "../core/format.js";
import { placeLink, rankMenu, routeLink } from "../core/links.js";
import { sum } from "../core/numbers.js";
import { loadRank, loggedOutsideCompiles } from "../core/rank.js";
import { compileRoute, go, graphRoute, routeNumber, routeRank } from "../core/route.js";
import { shareBar, shareLegend } from "../core/shares.js";
import { DataTable } from "../core/table.js";
import { phaseNames, phaseShares } from "./compile_phases.js";
import { stackTree } from "./stack_tree.js";

/**
 * @import { Compile, Rank } from "../core/rank.js"
 * @import { Column } from "../core/table.js"
 */

/** @type {import("../core/slot.js").View} */
export const compilesView = {
  title: "Compiles",
  key: routeRank,
  async render(box) {
    const rank = await loadRank(routeRank());
    const phases = phaseNames(rank);
    const legend = shareLegend(
      phaseShares(
        phases.map((name) => ({ name, duration: 0 })),
        phases,
      ),
    );
    const table = new DataTable({
      name: "compiles",
      rows: rank.compiles,
      columns: compileColumns(rank, phases),
      filter: "Filter compiles",
      tools: [rankMenu(rank.number), h("span.spacer"), legend],
      empty: "Dynamo compiled nothing on this rank.",
      onSelect: (compile) => go(compileRoute(rank.number, compile.index)),
      isSelected: (compile) => compile.index === routeNumber("compile"),
    });
    const tree = rank.compiles.length > 0 && card("Where compiles started", stackTree(rank));
    fill(box, h(tree ? "div.beside" : "div", card(null, table.element, outsideNote(rank)), tree));
    return () => table.showSelection();
  },
};

/** @type {(rank: Rank, phases: string[]) => (Column<Compile> | false)[]} */
function compileColumns(rank, phases) {
  const hasGraphs = rank.graphs.length > 0;
  return [
    {
      title: "Function",
      value: (compile) => `${compile.label} ${formatPlace(compile)}`,
      cell: (compile) => [h("span.name", compile.label), " ", placeLink(compile)],
    },
    { title: "Id", value: ({ id }) => id, cell: ({ id }) => h("span.muted", id) },
    { title: "Status", value: ({ status }) => status, cell: ({ status }) => statusBadge(status) },
    {
      title: "Attempt",
      hint: "The last one, from 0. A graph break or a restart starts another.",
      numeric: true,
      value: ({ attempt }) => attempt,
    },
    hasGraphs && { title: "Cache", value: ({ cache }) => cache, cell: ({ cache }) => cacheBadge(cache) },
    {
      title: "Time",
      numeric: true,
      value: ({ duration }) => duration,
      cell: ({ duration }) => formatDuration(duration),
    },
    rank.compiles.some(({ later }) => later) && {
      title: "Later",
      hint: "Compiling the backward graph, and autotuning, at their first call",
      numeric: true,
      value: ({ later }) => later,
      cell: ({ later }) => later > 0 && formatDuration(later),
    },
    phases.length > 0 && phaseColumn(rank, phases),
    hasGraphs && {
      title: "Graphs",
      value: ({ graphs }) => graphs.length,
      cell: (compile) => graphLinks(rank, compile),
    },
  ];
}

/** @type {(rank: Rank, names: string[]) => Column<Compile>} */
function phaseColumn(rank, names) {
  /** @param {Compile} compile */
  const length = ({ phases }) => sum(phases.map(({ duration }) => duration));
  const longest = rank.compiles.reduce((most, compile) => Math.max(most, length(compile)), 1);
  return {
    title: "By phase",
    value: length,
    cell: (compile) =>
      h(
        "div.phases",
        styled(shareBar(phaseShares(compile.phases, names)), { width: `${(100 * length(compile)) / longest}%` }),
      ),
  };
}

/** @type {(rank: Rank, compile: Compile) => HTMLElement} */
function graphLinks(rank, { graphs }) {
  const shown = graphs.slice(0, graphs.length > 3 ? 2 : 3).map((position) => rank.graphs[position]);
  const links = shown.map((graph) =>
    routeLink("a.chip", graphRoute(rank.number, graph.name), swatch(graph), graph.kind),
  );
  return h("div.chips", links, graphs.length > shown.length && h("span.muted", `+${graphs.length - shown.length}`));
}

/** @param {Rank} rank */
function outsideNote(rank) {
  if (!loggedOutsideCompiles(rank)) return null;
  const { size } = rank.outside.dumps;
  return h(
    "p.footnote",
    routeLink("a", compileRoute(rank.number), "Logged outside any compile"),
    size > 0 && ` (${formatCount(size, "dump")})`,
  );
}
