// Compare, Copy and Save. A dump that masking changed says so wherever it goes.

import { present } from "../../core/collections.js";
import { h } from "../../core/dom.js";
import { maskWarning } from "../../core/dump_notices.js";
import { formatBytes } from "../../core/format.js";
import { routeLink } from "../../core/links.js";
import { NO_SELECTION } from "../../core/route.js";
import { textWithNote } from "../../core/text_with_note.js";
import { sideText } from "../compare_sides.js";

/**
 * @import { Dump } from "../../core/rank.js"
 * @import { Selection } from "./selection.js"
 */

/** @type {Partial<Record<string, string>>} */
const EXTENSIONS = { python: "py", cpp: "cpp", json: "json" };

/** @type {(selection: Selection, dump: Dump, logged: string) => HTMLElement[]} */
export function dumpButtons({ rank, graph, compile }, dump, logged) {
  const side = sideText({ rank: rank.number, owner: `${graph?.name ?? compile?.index ?? "outside"}`, dump: dump.id });
  const warning = maskWarning([logged]);
  const text = warning ? textWithNote(logged, dump.language, warning) : logged;
  const parts = [
    `rank${rank.number}`,
    (graph ?? compile)?.label,
    graph?.name ?? compile?.id,
    dump.id,
    warning && "masked",
  ];
  const stem = present(parts)
    .map((part) => part.replace(/[^\w-]+/g, "_").slice(0, 60))
    .join("-");
  const onclick = () => saveText(text, `${stem}.${EXTENSIONS[dump.language] ?? "txt"}`);
  return [
    routeLink("a.button", { view: "compare", ...NO_SELECTION, left: side, right: null }, "Compare"),
    copyButton(text, warning ? "Copied, masked" : "Copied"),
    h("button", { title: formatBytes(dump.size), onclick }, "Save"),
  ];
}

/** @type {(text: string, done: string) => HTMLElement} */
function copyButton(text, done) {
  const button = h("button", "Copy");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = done;
    } catch {
      button.textContent = "The browser refused";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
  return button;
}

/** @type {(text: string, filename: string) => void} */
function saveText(text, filename) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  h("a", { href, download: filename }).click();
  URL.revokeObjectURL(href);
}
