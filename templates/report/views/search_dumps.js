// Searching the text of every dump. A dump that several ranks have gets one row.

import { graphTitle } from "../core/badges.js";
import { readDump } from "../core/blobs.js";
import { joined } from "../core/collections.js";
import { fill, h } from "../core/dom.js";
import { formatNumber, formatRanks } from "../core/format.js";
import { excerpt, literalPattern } from "../core/matches.js";
import { loadRank } from "../core/rank.js";
import { compileRoute, graphRoute, routeRank } from "../core/route.js";
import { run } from "../core/run.js";
import { resultRow } from "./search_results.js";

/** @import { Dump, Rank } from "../core/rank.js" */

export const MOST_DUMP_RESULTS = 300;

/**
 * Adds rows to `list` for as long as that is in the page, and gives their number.
 * @param {string} query
 * @param {HTMLElement} list
 */
export async function searchDumps(query, list) {
  const countIn = matchCounter(query);
  /** @type {Map<string, { ranks: number[], note: HTMLElement }>} */
  const results = new Map();
  const numbers = new Set([routeRank(), ...run.ranks.filter(({ complete }) => complete).map(({ number }) => number)]);
  for (const number of run.hasDumps ? numbers : []) {
    for (const { target, title, dump } of dumpsOf(await loadRank(number))) {
      if (!list.isConnected || results.size >= MOST_DUMP_RESULTS) return results.size;
      const count = await countIn(dump);
      if (!count) continue;
      let result = results.get(title);
      if (!result) {
        if (!results.size) list.append(h("h3", "Dumps"));
        results.set(title, (result = { ranks: [], note: h("span.muted") }));
        list.append(resultRow({ ...target, find: query }, [title, result.note], excerpt(await readDump(dump), query)));
      }
      result.ranks = [...new Set([...result.ranks, number])].sort((one, other) => one - other);
      fill(result.note, joined([" ", `${formatNumber(count)}×`, numbers.size > 1 && formatRanks(result.ranks)], " · "));
    }
    await new Promise((resolve) => setTimeout(resolve));
  }
  return results.size;
}

/**
 * Reads a text only once, however many ranks share it.
 * @type {(query: string) => (dump: Dump) => Promise<number>}
 */
function matchCounter(query) {
  const pattern = literalPattern(query);
  /** @type {number[][]} */
  const counts = [];
  return async (dump) => ((counts[dump.pack] ??= [])[dump.text] ??= (await readDump(dump)).match(pattern)?.length ?? 0);
}

/**
 * Each once: under its graph if it has one, else under its compile.
 * @param {Rank} rank
 */
function dumpsOf({ number, graphs, compiles, outside }) {
  const owners = [
    ...graphs.map((graph) => ({
      dumps: graph.dumps,
      target: graphRoute(number, graph.name),
      name: `${graphTitle(graph)} ${graph.id ?? graph.name}`,
    })),
    ...compiles.map(({ dumps, index, label, id }) => ({
      dumps,
      target: compileRoute(number, index),
      name: `${label} ${id}`,
    })),
    { dumps: outside.dumps, target: compileRoute(number), name: "Outside any compile" },
  ];
  /** @type {Set<number>} */
  const seen = new Set();
  return owners.flatMap(({ dumps, target, name }) =>
    [...dumps.values()]
      .filter(({ position }) => !seen.has(position) && seen.add(position))
      .map((dump) => ({ dump, target: { ...target, dump: dump.id }, title: `${name} · ${dump.title}` })),
  );
}
