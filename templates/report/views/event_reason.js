// Why a compile broke, restarted, failed or was done again, and on which stack.

import { disclosure } from "../core/controls.js";
import { h } from "../core/dom.js";
import { shortened } from "../core/format.js";

/** @import { EventData, Place } from "../core/payload.js" */

/** @param {Place[]} stack */
export function stackList(stack) {
  const rows = stack.map((frame) =>
    h(
      frame.origin === "user" ? "li" : "li.muted",
      `${frame.file}:${frame.line ?? "?"} in ${frame.function ?? "?"}`,
      frame.code && h("div", frame.code),
    ),
  );
  return h("ul.stack", rows);
}

/**
 * Opens to all that PyTorch said.
 * @param {EventData} event
 */
export function eventReason({ reason, detail, stack }) {
  const summary = reason ? h("span.reason", shortened(reason, 300)) : h("span.reason.muted", "not in this report");
  if (!detail && !stack.length) return summary;
  return disclosure(summary, () => [detail && h("pre.said", detail), stack.length > 0 && stackList(stack)]);
}
