// The Source view: the lines that the trace quotes, marked with the compiles, breaks and guards that come from them.

import { readJson } from "../core/blobs.js";
import { card, notice } from "../core/cards.js";
import { LONGEST_LINE } from "../core/code_view.js";
import { paged } from "../core/controls.js";
import { fill, h } from "../core/dom.js";
import { maskNotice } from "../core/dump_notices.js";
import { baseName, shortened, usersName } from "../core/format.js";
import { routeLink } from "../core/links.js";
import { loadRank } from "../core/rank.js";
import { route, routeNumber } from "../core/route.js";
import { run } from "../core/run.js";
import { colouredLine } from "../core/syntax.js";
import { markLinks } from "./source_marks.js";

/**
 * @import { SourceFileData, SourceLineData } from "../core/payload.js"
 * @import { Rank } from "../core/rank.js"
 */

const ORIGIN_TITLES = { user: "Your code", library: "Libraries", torch: "PyTorch" };

/** @type {import("../core/slot.js").View} */
export const sourceView = {
  title: "Source",
  key: () => `${route.file}:${route.source}`,
  async render(box) {
    if (!run.source)
      return void fill(box, card(null, notice("This report was made with --no-dumps, so it holds no source lines.")));
    const files = await readJson(run.source);
    if (!files.length) return void fill(box, card(null, h("p.empty", "The trace quotes no line of source.")));
    const file = files.find(({ name }) => name === (route.file ?? files[0].name));
    const lines = file ? await fileLines(file) : notice(`The trace quotes no line of ${route.file}.`);
    fill(box, h("div.beside.source-view", card(null, fileList(files, file)), card(null, lines)));
    const [scroller, marked] = [box.querySelector(".table-scroll"), box.querySelector("tr.marked")];
    if (scroller && marked instanceof HTMLElement) scroller.scrollTop = marked.offsetTop - scroller.clientHeight / 3;
    // The link to here may have stood far down the page.
    if (route.file) (marked ?? box.querySelector(".notice"))?.scrollIntoView({ block: "nearest" });
  },
};

/** @type {(files: SourceFileData[], current?: SourceFileData) => HTMLElement} */
function fileList(files, current) {
  /** @param {SourceFileData} file */
  function entry(file) {
    const link = routeLink(
      "a",
      { file: file.name, source: null },
      shortName(file.name, files),
      h("span.muted", file.lines.length),
    );
    link.title = file.name;
    link.dataset.focus = `file ${file.name}`;
    link.ariaCurrent = file === current ? "page" : null;
    return link;
  }

  const groups = Object.entries(ORIGIN_TITLES).map(([origin, title]) => {
    const members = files.filter((file) => file.origin === origin);
    return members.length > 0 && [h("h3.muted", title), members.map(entry)];
  });
  return h("nav.files", { "aria-label": "Files" }, groups);
}

/**
 * With its folder, if another file has the same name.
 * @type {(path: string, files: SourceFileData[]) => string}
 */
function shortName(path, files) {
  const isShared = files.some(({ name }) => name !== path && baseName(name) === baseName(path));
  return isShared ? path.split(/[/\\]/).slice(-2).join("/") : baseName(path);
}

/** @param {SourceFileData} file */
async function fileLines({ name, lines }) {
  const numbers = new Set(lines.flatMap(({ marks }) => marks.map(({ rank }) => rank)));
  const ranks = await Promise.all([...numbers].map(loadRank));
  const wanted = lines.findIndex(({ number }) => number === routeNumber("source"));
  const body = h("tbody");
  const more = paged(
    body,
    [...lines.keys()],
    (at) => lineRows(lines[at], lines[at - 1], ranks),
    Math.max(1000, wanted + 200),
  );
  return [
    h("h2.path", name),
    route.source !== undefined && wanted < 0 && notice(`The trace does not quote line ${route.source} of this file.`),
    maskNotice(lines.map(({ code }) => code ?? "")),
    h("div.table-scroll", h("table.source", body), more),
    h("p.footnote", "Only lines that the trace quotes are known; no file is read from disk."),
  ];
}

/**
 * @param {SourceLineData} line
 * @param {SourceLineData | undefined} before
 * @param {Rank[]} ranks
 */
function lineRows({ number, code, function: name, marks }, before, ranks) {
  const heading = name && usersName(name);
  const text =
    code === null
      ? h("span.muted", { title: "The trace does not quote this line" }, "…")
      : colouredLine(shortened(code, LONGEST_LINE), "python");
  return [
    heading &&
      heading !== usersName(before?.function ?? "") &&
      h("tr.function", h("td"), h("td", { colspan: 2 }, heading)),
    h(
      number === routeNumber("source") ? "tr.marked" : "tr",
      h("th", number),
      h("td.mono", text),
      h("td", h("div.chips", markLinks(marks, ranks))),
    ),
  ];
}
