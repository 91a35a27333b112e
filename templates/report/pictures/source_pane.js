// The lines of source that a graph quotes, under their own numbers.

import { LONGEST_LINE, scrollToShow } from "../core/code_view.js";
import { h } from "../core/dom.js";
import { baseName, shortened, usersName } from "../core/format.js";
import { onKeys } from "../core/gestures.js";
import { colouredLine } from "../core/syntax.js";

/** @import { QuotedLine } from "../core/payload.js" */

/**
 * Lines are chosen and marked by their positions in `sources`.
 * @param {QuotedLine[]} sources
 * @param {(position: number) => void} onChoose
 */
export function sourcePane(sources, onChoose) {
  const rows = sources.map(({ line, code }, position) => {
    const choose = () => onChoose(position);
    const row = h(
      "div.line",
      { "data-line": line, tabindex: 0, onclick: choose },
      colouredLine(shortened(code, LONGEST_LINE), "python"),
    );
    onKeys(row, { Enter: choose });
    return row;
  });
  const headed = sources.map((source, position) => {
    const before = sources[position - 1];
    const goesOn = source.file === before?.file && usersName(source.function) === usersName(before.function);
    const heading =
      !goesOn &&
      h(
        "div.picture-file",
        { title: source.file },
        baseName(source.file),
        h("span.muted", ` in ${usersName(source.function)}`),
      );
    return [heading, rows[position]];
  });
  const element = h(
    "div.code-scroll",
    rows.length ? h("div.code-lines", headed) : h("p.empty", "The graph quotes no source."),
  );
  const lastLine = sources.reduce((most, { line }) => Math.max(most, line), 0);
  element.style.setProperty("--digits", `${String(lastLine).length}`);

  /** @param {number[]} positions */
  function mark(positions) {
    const marked = new Set(positions);
    const [first] = rows.filter((row, position) => row.classList.toggle("marked", marked.has(position)));
    if (first) scrollToShow(element, first);
  }

  return { element, mark };
}
