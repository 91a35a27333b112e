// One rank's graphs and compiles, and what it logged outside any compile, each with its dumps.

import { readJson } from "./blobs.js";
import { memoised } from "./collections.js";
import { baseName } from "./format.js";
import { rankEntry, run } from "./run.js";

/** @import { CompileData, DumpEntry, DumpRef, GraphData, OutsideData, RankData } from "./payload.js" */

/**
 * By id, in log order. The ids of the dumps of one kind are "kind", "kind#2", ...
 * @typedef {Map<string, Dump>} Dumps
 */
/** @typedef {DumpEntry & DumpRef & { title: string }} Dump */
/** @typedef {Omit<GraphData, "dumps"> & { dumps: Dumps }} Graph */
/** @typedef {Omit<CompileData, "dumps"> & { dumps: Dumps, index: number }} Compile */
/** @typedef {Omit<OutsideData, "dumps"> & { dumps: Dumps }} Outside */
/**
 * @typedef {Omit<RankData, "graphs" | "compiles" | "outside" | "dumps">
 *   & { graphs: Graph[], compiles: Compile[], outside: Outside }} Rank
 */

/** @type {(number: number) => Promise<Rank>} */
export const loadRank = memoised(async (number) => {
  const { graphs, compiles, outside, dumps, ...rest } = await readJson(rankEntry(number).blob);
  /** @param {DumpRef[]} references */
  const resolved = (references) =>
    new Map(
      references.map(({ id, position }) => [
        id,
        { ...dumps[position], id, position, title: dumpTitle(dumps[position], id) },
      ]),
    );
  return {
    ...rest,
    graphs: graphs.map((graph) => ({ ...graph, dumps: resolved(graph.dumps) })),
    compiles: compiles.map((compile, index) => ({ ...compile, dumps: resolved(compile.dumps), index })),
    outside: { ...outside, dumps: resolved(outside.dumps) },
  };
});

/**
 * @param {DumpEntry} dump
 * @param {string} id
 */
function dumpTitle({ name, kind, filename }, id) {
  const usual = Object.hasOwn(run.dumpTitles, kind) ? run.dumpTitles[kind] : name;
  const title = kind === "dump_file" && filename ? baseName(filename) : usual;
  return id.startsWith(`${kind}#`) ? `${title} ${id.slice(kind.length)}` : title;
}

/** @param {Rank} rank */
export const loggedOutsideCompiles = ({ outside: { dumps, events, links } }) =>
  dumps.size + events.length + links.length > 0;
