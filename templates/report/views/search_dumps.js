// Searching the text of every dump. Ranks share a row where they have the same dump with the same matches.

import { graphTitle } from "../core/badges.js";
import { readDump } from "../core/blobs.js";
import { joined } from "../core/collections.js";
import { fill, h } from "../core/dom.js";
import { formatNumber, formatRanks } from "../core/format.js";
import { literalPattern, roundFirstMatch, withMatches } from "../core/matches.js";
import { loadRank } from "../core/rank.js";
import { compileRoute, graphRoute, routeRank } from "../core/route.js";
import { run } from "../core/run.js";
import { resultRow } from "./search_results.js";

/** @import { Dump, Rank } from "../core/rank.js" */

/** @typedef {{ count: number, line: string }} Hits `line` holds the first. */

export const MOST_DUMP_RESULTS = 300;

/**
 * Adds rows to `list` for as long as that is in the page, and gives their number.
 * @param {string} query
 * @param {HTMLElement} list
 */
export async function searchDumps(query, list) {
  const hitsIn = hitFinder(query);
  /** @type {Map<string, { ranks: number[], note: HTMLElement }>} */
  const results = new Map();
  const numbers = new Set([routeRank(), ...run.ranks.filter(({ complete }) => complete).map(({ number }) => number)]);
  for (const number of run.hasDumps ? numbers : []) {
    for (const { target, title, dump } of dumpsOf(await loadRank(number))) {
      if (!list.isConnected || results.size >= MOST_DUMP_RESULTS) return results.size;
      const { count, line } = await hitsIn(dump);
      if (!count) continue;
      const key = JSON.stringify([title, Boolean(target.graph), dump.id, count, line]);
      let result = results.get(key);
      if (!result) {
        if (!results.size) list.append(h("h3", "Dumps"));
        results.set(key, (result = { ranks: [], note: h("span.muted") }));
        list.append(resultRow({ ...target, find: query }, [title, result.note], withMatches(line, query)));
      }
      result.ranks = [...result.ranks, number].sort((one, other) => one - other);
      fill(result.note, joined([" ", `${formatNumber(count)}×`, numbers.size > 1 && formatRanks(result.ranks)], " · "));
    }
    await new Promise((resolve) => setTimeout(resolve));
  }
  return results.size;
}

/**
 * Reads a text only once, however many ranks share it.
 * @type {(query: string) => (dump: Dump) => Promise<Hits>}
 */
function hitFinder(query) {
  const pattern = literalPattern(query);
  /** @param {string} text */
  function search(text) {
    const count = text.match(pattern)?.length ?? 0;
    return { count, line: count ? roundFirstMatch(text, query) : "" };
  }
  /** @type {Hits[][]} */
  const known = [];
  return async (dump) => ((known[dump.pack] ??= [])[dump.text] ??= search(await readDump(dump)));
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
  /** @type {Map<string, number>} */
  const uses = new Map();
  return owners.flatMap(({ dumps, target, name }) => {
    // A compile id comes again after a reset, and in another process.
    const own = [...dumps.values()].filter(({ position }) => !seen.has(position) && seen.add(position));
    const kindAndName = `${target.graph ? "graph" : "compile"} ${name}`;
    const use = (uses.get(kindAndName) ?? 0) + 1;
    uses.set(kindAndName, use);
    const owner = use > 1 ? `${name} (${use})` : name;
    return own.map((dump) => ({ dump, target: { ...target, dump: dump.id }, title: `${owner} · ${dump.title}` }));
  });
}
