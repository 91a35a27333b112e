// Which two dumps to compare. In the URL a side is "rank:owner:dump", where the owner is a graph's name, a compile's
// position, or "outside".

import { loadRank } from "../core/rank.js";
import { knownRank, run } from "../core/run.js";

/** @import { Dump, Dumps, Rank } from "../core/rank.js" */

/**
 * A compile, a graph, or what was logged outside. Those that are alike have one `role`.
 * @typedef {{ id: string, title: string, role: string, dumps: Dumps }} Owner
 */
/** @typedef {{ rank: number, owner: string, dump: string }} SideName */
/** @typedef {{ name: SideName, rank: Rank, owners: Owner[], owner?: Owner, dump?: Dump }} Side */

const STAGES = ["dynamo_graph", "aot_graph", "post_grad_graph"];

/** @param {SideName} name */
export const sideText = ({ rank, owner, dump }) => `${rank}:${owner}:${dump}`;

/** @type {(text: string) => SideName} */
export function parseSide(text) {
  const [rank, owner = "", ...dump] = text.split(":");
  return { rank: Number(rank), owner, dump: dump.join(":") };
}

/** @type {(rank: Rank) => Owner[]} */
function dumpOwners({ compiles, graphs, outside }) {
  return [
    ...compiles.map(({ index, id, label, dumps }) => ({
      id: `${index}`,
      title: `Compile ${id} · ${label}`,
      role: `compile ${label}`,
      dumps,
    })),
    ...graphs.map(({ name, label, kind, dumps }) => ({
      id: name,
      title: `${name} · ${label} · ${kind}`,
      role: `${kind} ${label}`,
      dumps,
    })),
    { id: "outside", title: "Outside any compile", role: "outside", dumps: outside.dumps },
  ].filter(({ dumps }) => dumps.size);
}

/**
 * What is not there gives way to the nearest thing that is.
 * @type {(wanted: SideName) => Promise<Side>}
 */
export async function loadSide(wanted) {
  const rank = await loadRank(knownRank(wanted.rank) ?? run.firstRank);
  const owners = dumpOwners(rank);
  const owner = owners.find(({ id }) => id === wanted.owner) ?? owners.at(0);
  const dump =
    owner && (owner.dumps.get(wanted.dump) ?? owner.dumps.get("dynamo_graph") ?? [...owner.dumps.values()][0]);
  return { name: { rank: rank.number, owner: owner?.id ?? "", dump: dump?.id ?? "" }, rank, owners, owner, dump };
}

/**
 * The likeliest other side: another compile of the function, the same on another rank, or the dump before a pass.
 * @type {(side: Side) => Promise<SideName>}
 */
export async function counterpart({ name, owners, owner }) {
  if (!owner) return name;
  /** @param {Owner} other */
  const alike = (other) => other !== owner && other.role === owner.role && other.dumps.has(name.dump);
  const twin = owners.slice(owners.indexOf(owner)).find(alike) ?? owners.find(alike);
  if (twin) return { ...name, owner: twin.id };
  const rank = [...run.namedRanks, ...run.ranks.map(({ number }) => number)].find((number) => number !== name.rank);
  const elsewhere = rank !== undefined && dumpOwners(await loadRank(rank)).find(alike);
  if (elsewhere) return { ...name, rank, owner: elsewhere.id };
  const stages = STAGES.filter((id) => id !== name.dump && owner.dumps.has(id));
  return { ...name, dump: stages.at(name.dump === "dynamo_graph" ? 0 : -1) ?? name.dump };
}
