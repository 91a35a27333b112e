// One dump in the panel: as it was logged or, for guards and JSON, made readable.

import { fileNamesOf, readDump, readJson } from "../../core/blobs.js";
import { notice } from "../../core/cards.js";
import { CodeView } from "../../core/code_view.js";
import { joined } from "../../core/collections.js";
import { checkbox, segmented } from "../../core/controls.js";
import { fill, h } from "../../core/dom.js";
import { maskNotice } from "../../core/dump_notices.js";
import { finder } from "../../core/finder.js";
import { focusedControl, restoreFocus } from "../../core/focus.js";
import { formatCount } from "../../core/format.js";
import { indentedJson, looksLikeJson } from "../../core/json_text.js";
import { firstOwnLine } from "../../core/output_code.js";
import { route, routeNumber } from "../../core/route.js";
import { dumpButtons } from "./dump_buttons.js";
import { guardTable } from "./guard_table.js";

/**
 * @import { Child } from "../../core/dom.js"
 * @import { Dump } from "../../core/rank.js"
 * @import { Remember } from "../../core/slot.js"
 * @import { Selection } from "./selection.js"
 */

/** @typedef {"readable" | "logged"} Form */

/** @type {(box: HTMLElement, selection: Selection, dump: Dump, remember: Remember) => Promise<void>} */
export async function renderDump(box, selection, dump, remember) {
  const logged = await readDump(dump);
  const guardsBlob = dump.id === "guards" && selection.compile?.guards;
  const guards = guardsBlob && (await readJson(guardsBlob));
  const readableTitle = guards ? "Table" : looksLikeJson(dump.language, logged) && "Indented";
  const fileNames = await fileNamesOf(dump);
  const body = h("div");
  fill(box, maskNotice([logged]), body);

  /** @param {Form} form */
  function show(form) {
    const focused = focusedControl();
    const forms = readableTitle && segmented("Form", { readable: readableTitle, logged: "As logged" }, form, choose);
    const tools = [forms && forms.element, dumpButtons(selection, dump, logged)];
    if (guards && form === "readable") fill(body, guardTable(guards, tools));
    else showText(body, dump, form === "readable" ? indented() : logged, tools, remember);
    restoreFocus(focused);
  }

  /** @param {Form} form */
  function choose(form) {
    remember({ dump: dump.id, form, line: null });
    show(form);
  }

  const indented = () => indentedJson(logged, fileNames);
  /** What the search found in the logged text may be gone from the readable one. */
  const needsLogged = () =>
    guards ? route.find || route.line : route.find && !indented().toLowerCase().includes(route.find.toLowerCase());
  const isLogged = !readableTitle || (route.form ? route.form === "logged" : needsLogged());
  show(isLogged ? "logged" : "readable");
}

/** @type {(box: HTMLElement, dump: Dump, text: string, tools: Child, remember: Remember) => void} */
function showText(box, dump, text, tools, remember) {
  /** @type {CodeView} */
  const view = new CodeView(text, dump.kind === "guards" ? "python" : dump.language, (line) => {
    view.mark([line]);
    remember({ dump: dump.id, line });
  });
  const search = finder({
    label: "Find in this text",
    noun: "line",
    search: (needle) => view.search(needle),
    show(line, find) {
      if (line) view.reveal(line);
      else view.mark([]);
      remember({ dump: dump.id, line: line ?? null, find: find || null });
    },
  });
  const wrap = checkbox("Wrap", Boolean(route.wrap), (on) => {
    view.element.classList.toggle("wrap", on);
    remember({ wrap: on ? 1 : null });
  });
  view.element.classList.toggle("wrap", Boolean(route.wrap));
  const origin = [dump.name, dump.attempt > 0 && `attempt ${dump.attempt}`, dump.filename, text === "" && "empty"];
  const toolbar = h("div.toolbar", search.elements, h("span.spacer"), wrap, tools);
  const line = routeNumber("line");
  const hasLine = line !== null && line - 1 in view.lines;
  const lack = `There is no line ${route.line}: this text has ${formatCount(view.lines.length, "line")}.`;
  fill(
    box,
    route.line !== undefined && !hasLine && notice(lack),
    h("div.code", toolbar, view.element),
    h("p.footnote", joined(origin, " · ")),
  );
  if (route.find) search.find(route.find, line);
  if (hasLine) {
    view.reveal(line);
    remember({ line });
  } else if (!route.find && dump.kind === "output_code") view.scrollToLine(firstOwnLine(view.lines));
}
