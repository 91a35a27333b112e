// The stacks that started a rank's compiles, merged into a tree.

import { statusBadge } from "../core/badges.js";
import { checkbox, paged } from "../core/controls.js";
import { fill, h, styled } from "../core/dom.js";
import { whyNoDumps } from "../core/dump_notices.js";
import { placeLink, routeLink } from "../core/links.js";
import { compileRoute, remember, route } from "../core/route.js";

/**
 * @import { StackTreeRow } from "../core/payload.js"
 * @import { Rank } from "../core/rank.js"
 */

/**
 * A frame of torch or another library that merely leads on.
 * @param {StackTreeRow} row
 */
const isFoldable = ({ frame, branch, compiles }) => frame.origin !== "user" && !branch && !compiles.length;

/** @param {Rank} rank */
export function stackTree(rank) {
  const rows = rank.stackTree;
  if (!rows) return whyNoDumps(rank);
  const box = h("div.stack-tree");
  /** @param {boolean} all */
  const show = (all) => {
    const list = h("ul");
    const shown = rows.filter((row) => all || !isFoldable(row));
    fill(
      box,
      list,
      paged(list, shown, (row) => treeRow(rank, row), 500),
    );
  };
  show(Boolean(route.frames));
  /** @param {boolean} all */
  const choose = (all) => {
    remember({ frames: all ? "all" : null });
    show(all);
  };
  return [
    box,
    rows.some(isFoldable) && h("div.footnote", checkbox("Show library frames", Boolean(route.frames), choose)),
  ];
}

/** @type {(rank: Rank, row: StackTreeRow) => HTMLElement} */
function treeRow(rank, { indent, branch, frame, compiles }) {
  const ending = compiles.map((index) => rank.compiles[index]);
  const resumes = ending.length > 0 && frame.function?.startsWith("torch_dynamo_resume");
  const row = h(
    `li.${branch ? "branch" : ""}.${frame.origin === "user" ? "" : "muted"}`,
    resumes ? ending[0].label : frame.function,
    " ",
    frame.file ? placeLink(frame) : h("span.muted", "no stack"),
    ending.map(({ index, status, id }) => [
      " ",
      routeLink("a", compileRoute(rank.number, index), statusBadge(status, id)),
    ]),
  );
  return styled(row, { marginLeft: `${Math.min(indent, 12) * 14}px` });
}
