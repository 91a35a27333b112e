// What the panel is about.

import { loadRank } from "../../core/rank.js";
import { route, routeNumber, routeRank } from "../../core/route.js";
import { knownRank } from "../../core/run.js";

/** @import { Compile, Dumps, Graph, Rank } from "../../core/rank.js" */

/**
 * A graph with its compile, a compile alone, or neither: then it is what the rank logged outside any compile.
 * @typedef {{ rank: Rank, graph?: Graph, compile?: Compile, dumps: Dumps }} Selection
 */

/** @returns {Promise<Selection | null>} */
export async function routeSelection() {
  // Another rank's graph of that name could be anything.
  if (route.rank !== undefined && knownRank(routeNumber("rank")) === null) return null;
  const rank = await loadRank(routeRank());
  const graph = rank.graphs.find(({ name }) => name === route.graph);
  const position = graph ? graph.compile : routeNumber("compile");
  const compile = rank.compiles.find(({ index }) => index === position);
  const owner = graph ?? compile ?? (route.compile === "outside" ? rank.outside : null);
  return owner && { rank, graph, compile, dumps: owner.dumps };
}
