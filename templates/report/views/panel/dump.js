// One dump in the panel: as it was logged or, for guards and JSON, made readable.

import { readDump, readJson } from "../../core/blobs.js";
import { CodeView } from "../../core/code_view.js";
import { joined } from "../../core/collections.js";
import { checkbox, segmented } from "../../core/controls.js";
import { fill, h } from "../../core/dom.js";
import { maskNotice } from "../../core/dump_notices.js";
import { finder } from "../../core/finder.js";
import { focusedControl, restoreFocus } from "../../core/focus.js";
import { indentedJson, looksLikeJson } from "../../core/json_text.js";
import { route, routeNumber } from "../../core/route.js";
import { dumpButtons } from "./dump_buttons.js";
import { guardTable } from "./guard_table.js";

/**
 * @import { Child } from "../../core/dom.js"
 * @import { Dump } from "../../core/rank.js"
 * @import { Remember } from "../../core/slot.js"
 * @import { Selection } from "./selection.js"
 */

/** @type {(box: HTMLElement, selection: Selection, dump: Dump, remember: Remember) => Promise<void>} */
export async function renderDump(box, selection, dump, remember) {
  const logged = await readDump(dump);
  const guardsBlob = dump.id === "guards" && selection.compile?.guards;
  const guards = guardsBlob && (await readJson(guardsBlob));
  const readableTitle = guards ? "Table" : looksLikeJson(dump.language, logged) && "Indented";
  const body = h("div");
  fill(box, maskNotice([logged]), body);

  /** @param {"readable" | "logged"} form */
  function show(form) {
    const focused = focusedControl();
    const forms =
      readableTitle && segmented("Form", { readable: readableTitle, logged: "As logged" }, form, show).element;
    const tools = [forms, dumpButtons(selection, dump, logged)];
    if (guards && form === "readable") fill(body, guardTable(guards, tools));
    else showText(body, dump, form === "readable" ? indentedJson(logged) : logged, tools, remember);
    restoreFocus(focused);
  }

  show(!readableTitle || (guards && (route.find || route.line)) ? "logged" : "readable");
}

/** @type {(box: HTMLElement, dump: Dump, text: string, tools: Child, remember: Remember) => void} */
function showText(box, dump, text, tools, remember) {
  /** @type {CodeView} */
  const view = new CodeView(text, dump.kind === "guards" ? "python" : dump.language, (line) => {
    view.mark([line]);
    remember({ dump: dump.id, line, find: null });
  });
  const search = finder({
    label: "Find in this text",
    noun: "line",
    search: (needle) => view.search(needle),
    show: (line) => (line ? view.reveal(line) : view.mark([])),
  });
  const wrap = checkbox("Wrap", false, (on) => view.element.classList.toggle("wrap", on));
  const origin = [dump.name, dump.attempt > 0 && `attempt ${dump.attempt}`, dump.filename, text === "" && "empty"];
  const toolbar = h("div.toolbar", search.elements, h("span.spacer"), wrap, tools);
  fill(box, h("div.code", toolbar, view.element), h("p.footnote", joined(origin, " · ")));
  const line = routeNumber("line");
  if (route.find) search.find(route.find);
  else if (line) view.reveal(line);
  else if (dump.kind === "output_code") view.scrollToLine(firstOwnLine(text));
}

/**
 * All output code starts with the same two screens of imports.
 * @param {string} code
 */
function firstOwnLine(code) {
  const start = /^(# kernel path|\w+ = async_compile\.|class Runner|def call\()/;
  return Math.max(
    1,
    code.split("\n", 100).findIndex((line) => start.test(line)),
  );
}
