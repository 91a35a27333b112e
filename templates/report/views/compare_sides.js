// Which two dumps to compare. In the URL a side is "rank:owner:dump", where the owner is a graph's name, a compile's
// position, or "outside".

import { present } from "../core/collections.js";
import { loadRank } from "../core/rank.js";
import { knownRank, run } from "../core/run.js";

/** @import { Compile, Dump, Dumps, Rank } from "../core/rank.js" */

/**
 * A compile, a graph, or what was logged outside. Those that are alike have one `role`.
 * @typedef {{ id: string, title: string, role: string, dumps: Dumps, compile?: Compile }} Owner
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
      compile: compiles[index],
      dumps,
    })),
    ...graphs.map(({ name, id, label, kind, dumps, compile }) => ({
      id: name,
      title: present([name, label, kind, id]).join(" · "),
      compile: compile === null ? undefined : compiles[compile],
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
 * A sentence, if the URL names a side that had to give way.
 * @type {(text: string | undefined, side: Side) => string | false}
 */
export function whatGaveWay(text, { name, owner, dump }) {
  if (!text || !owner || !dump) return false;
  const wanted = parseSide(text);
  const lacking =
    (wanted.rank !== name.rank && `rank ${text.split(":")[0]}`) ||
    (wanted.owner &&
      wanted.owner !== name.owner &&
      `graph or compile “${wanted.owner}” with dumps on rank ${name.rank}`) ||
    (wanted.dump && wanted.dump !== name.dump && `dump “${wanted.dump}” of ${owner.title}`);
  return Boolean(lacking) && `This report has no ${lacking}, so the nearest is shown.`;
}

/**
 * The likeliest other side: the compile whose guard failed, another compile of the function, the same on another rank,
 * or the dump before a pass.
 * @type {(side: Side) => Promise<SideName>}
 */
export async function counterpart({ name, owners, owner }) {
  if (!owner) return name;
  /** @param {Owner} other */
  const alike = (other) => other !== owner && other.role === owner.role && other.dumps.has(name.dump);
  const twins = owners.filter(alike);
  const earlier = twins.filter((other) => owners.indexOf(other) < owners.indexOf(owner));
  const failed = twins.find((other) => other.compile && other.compile.index === owner.compile?.failedCompile);
  const twin = failed ?? earlier.at(-1) ?? twins.at(0);
  if (twin) return { ...name, owner: twin.id };
  const rank = [...run.namedRanks, ...run.ranks.map(({ number }) => number)].find((number) => number !== name.rank);
  const elsewhere = rank !== undefined && dumpOwners(await loadRank(rank)).find(alike);
  if (elsewhere) return { ...name, rank, owner: elsewhere.id };
  const stages = STAGES.filter((id) => id !== name.dump && owner.dumps.has(id));
  return { ...name, dump: stages.at(name.dump === "dynamo_graph" ? 0 : -1) ?? name.dump };
}
