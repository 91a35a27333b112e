// Two texts in two columns, with what differs marked and long equal stretches folded.

import { LONGEST_LINE } from "../core/code_view.js";
import { checkbox, paged } from "../core/controls.js";
import { h } from "../core/dom.js";
import { replaceOnClick } from "../core/focus.js";
import { formatCount, shortened } from "../core/format.js";
import { diffRows, findPartners } from "../core/line_diff.js";
import { go, route } from "../core/route.js";

/** @import { DiffRow } from "../core/line_diff.js" */

const CONTEXT_LINES = 3;
const LINES_AN_UNFOLD = 300;
const COMMENTS_AND_ADDRESSES = /\s*(?:^|\s)# .*|\b0x[\da-f]{6,}\b|\b\d{12,}\b/g;

/** @param {string} line */
const withoutNoise = (line) => line.slice(0, 50_000).replace(COMMENTS_AND_ADDRESSES, "") + line.slice(50_000);

/**
 * @param {string} leftText
 * @param {string} rightText
 */
export function sideBySide(leftText, rightText) {
  const [left, right] = [leftText.split("\n"), rightText.split("\n")];
  const rows = route.ignore ? diffRows(left.map(withoutNoise), right.map(withoutNoise)) : diffRows(left, right);
  /** @param {DiffRow} row */
  const buildRow = (row) => rowElement(row, left, right);
  const body = h("div.diff");
  const more = paged(
    body,
    withFolds(rows),
    (item) => (Array.isArray(item) ? foldButton(item, buildRow) : buildRow(item)),
    500,
  );
  const ignore = checkbox("Ignore comments and addresses", Boolean(route.ignore), (on) =>
    go({ ignore: on ? 1 : null }),
  );
  return [
    h("div.toolbar", changeCounts(rows), h("span.spacer"), ignore),
    h("div.diff-scroll", { tabindex: 0 }, body, more),
  ];
}

/** @param {DiffRow[]} rows */
function changeCounts(rows) {
  const changed = rows.filter(({ equal }) => !equal);
  if (!changed.length) return h("b", "No difference");
  /** @param {"left" | "right"} side */
  const lines = (side) => formatCount(changed.filter((row) => row[side] !== null).length, "line");
  return [h("span.error", `− ${lines("left")}`), h("span.ok", `+ ${lines("right")}`)];
}

/**
 * Equal rows that are far from any change become one list.
 * @param {DiffRow[]} rows
 */
function withFolds(rows) {
  /** @type {(DiffRow | DiffRow[])[]} */
  const items = [];
  for (let at = 0; at < rows.length;) {
    let end = at;
    while (end < rows.length && rows[end].equal) end++;
    const [from, to] = [at ? at + CONTEXT_LINES : 0, end < rows.length ? end - CONTEXT_LINES : end];
    if (to - from > 2) items.push(...rows.slice(at, from), rows.slice(from, to), ...rows.slice(to, end + 1));
    else items.push(...rows.slice(at, end + 1));
    at = end + 1;
  }
  return items;
}

/** @type {(rows: DiffRow[], buildRow: (row: DiffRow) => HTMLElement) => HTMLElement} */
function foldButton(rows, buildRow) {
  const button = h("button.fold", formatCount(rows.length, "equal line"));
  replaceOnClick(button, () => {
    const rest = rows.slice(LINES_AN_UNFOLD);
    button.replaceWith(...rows.slice(0, LINES_AN_UNFOLD).map(buildRow), rest.length ? foldButton(rest, buildRow) : "");
  });
  return button;
}

/** @type {(row: DiffRow, left: string[], right: string[]) => HTMLElement} */
function rowElement(row, left, right) {
  const [was, now] = [row.left === null ? null : left[row.left], row.right === null ? null : right[row.right]];
  /** @type {(index: number | null, text: string | null, other: string | null, tone: string) => HTMLElement} */
  const cell = (index, text, other, tone) => {
    if (index === null || text === null) return h("div.absent");
    const content = row.equal || other === null ? shortened(text, LONGEST_LINE) : withChangesMarked(text, other);
    return h(row.equal ? "div" : `div.${tone}`, { "data-line": index + 1 }, content);
  };
  return h("div.diff-row", cell(row.left, was, now, "removed"), cell(row.right, now, was, "added"));
}

/**
 * Marks the words that `other` lacks, unless the two have little in common.
 * @param {string} text
 * @param {string} other
 */
function withChangesMarked(text, other) {
  let same = 0;
  while (same < text.length && text[same] === other[same]) same++;
  const start = same > LONGEST_LINE - 200 ? same - 100 : 0;
  const [ours, theirs] = [text, other].map((line) => [
    ...(line.slice(start, start + LONGEST_LINE).match(/\w+|\s+|./gs) ?? []),
  ]);
  const partner = findPartners(ours, theirs);
  const alike = partner.filter((each) => each >= 0).length > Math.max(ours.length, theirs.length) / 2;
  const words = ours.map((word, at) => (alike && partner[at] < 0 ? h("mark", word) : word));
  return [start > 0 && "…", words, text.length > start + LONGEST_LINE && "…"];
}
