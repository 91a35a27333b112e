// The Compare view: any two dumps side by side.

import { fileNamesOf, readDump } from "../core/blobs.js";
import { card, notice } from "../core/cards.js";
import { present } from "../core/collections.js";
import { menu } from "../core/controls.js";
import { fill, h } from "../core/dom.js";
import { maskNotice, whyNoDumps } from "../core/dump_notices.js";
import { shortened } from "../core/format.js";
import { indentedJson, looksLikeJson } from "../core/json_text.js";
import { rankOptions } from "../core/links.js";
import { go, route, routeRank } from "../core/route.js";
import { run } from "../core/run.js";
import { counterpart, loadSide, parseSide, sideText, whatGaveWay } from "./compare_sides.js";
import { sideBySide } from "./side_by_side.js";

/**
 * @import { Dump } from "../core/rank.js"
 * @import { Side, SideName } from "./compare_sides.js"
 */

/** @type {import("../core/slot.js").View} */
export const compareView = {
  title: "Compare",
  applies: () => run.hasDumps,
  key: () => JSON.stringify([route.left, route.right, route.ignore]),
  async render(box) {
    const left = await loadSide(parseSide(route.left ?? `${routeRank()}`));
    const right = await loadSide(route.right ? parseSide(route.right) : await counterpart(left));
    /** @type {(field: "left" | "right") => (name: SideName) => Promise<void>} */
    const choose = (field) => async (name) =>
      go({ left: sideText(left.name), right: sideText(right.name), [field]: sideText((await loadSide(name)).name) });
    const lacks = present([whatGaveWay(route.left, left), whatGaveWay(route.right, right)]);
    const menus = [
      h("div.sides", sideMenus("Left", left, choose("left")), sideMenus("Right", right, choose("right"))),
      lacks.map((lack) => notice(lack)),
      recompileNote(left, right) || recompileNote(right, left),
    ];
    if (!left.dump || !right.dump) {
      const { rank } = left.dump ? right : left;
      return void fill(box, card(null, menus, whyNoDumps(rank) ?? h("p.empty", "This rank has no dumps.")));
    }
    const texts = await Promise.all([left.dump, right.dump].map(readableText));
    fill(box, card(null, menus, maskNotice(texts), sideBySide(texts[0], texts[1])));
  },
};

/** @type {(later: Side, earlier: Side) => HTMLElement | false} */
function recompileNote(later, earlier) {
  const [compile, failed] = [later.owner?.compile, earlier.owner?.compile];
  if (!compile || !failed || later.rank !== earlier.rank || compile.failedCompile !== failed.index) return false;
  const reason = compile.details?.events.find(({ kind }) => kind.startsWith("recompile"))?.reason;
  const cause = `${compile.id} was compiled because this guard of ${failed.id} failed: `;
  return Boolean(reason) && h("p.footnote", cause, h("code", shortened(reason ?? "", 200)));
}

/** @param {Dump} dump */
async function readableText(dump) {
  const text = await readDump(dump);
  return looksLikeJson(dump.language, text) ? indentedJson(text, await fileNamesOf(dump)) : text;
}

/** @type {(label: string, side: Side, choose: (name: SideName) => void) => HTMLElement} */
function sideMenus(label, { name, owners, owner }, choose) {
  /** @param {{ id: string, title: string }[]} items */
  const options = (items) => items.map(({ id, title }) => ({ value: id, title: shortened(title, 70) }));
  return h(
    "div.toolbar",
    run.ranks.length > 1 &&
      menu(`${label} rank`, rankOptions(), name.rank, (rank) => choose({ ...name, rank: Number(rank) })),
    owner && [
      menu(`${label} compile or graph`, options(owners), name.owner, (id) => choose({ ...name, owner: id })),
      menu(`${label} dump`, options([...owner.dumps.values()]), name.dump, (id) => choose({ ...name, dump: id })),
    ],
  );
}
