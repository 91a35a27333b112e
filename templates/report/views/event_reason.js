// Why a compile broke, restarted, failed or was done again, and on which stack.

import { lastOf } from "../core/collections.js";
import { disclosure } from "../core/controls.js";
import { h } from "../core/dom.js";
import { replaceOnClick } from "../core/focus.js";
import { shortened } from "../core/format.js";

/** @import { EventData, Place } from "../core/payload.js" */

const LEAST_FOLDED_FRAMES = 4;

/**
 * Long stretches of library frames are folded, but never the frame in which it happened.
 * @param {Place[]} stack
 */
export function stackList(stack) {
  /** @type {Place[][]} */
  const stretches = [];
  stack.forEach((frame, at) => {
    const goesOn = at > 0 && at < stack.length - 1 && frame.origin !== "user" && stack[at - 1].origin !== "user";
    if (goesOn) lastOf(stretches).push(frame);
    else stretches.push([frame]);
  });
  const rows = stretches.map((frames) => (frames.length < LEAST_FOLDED_FRAMES ? frames.map(frameRow) : fold(frames)));
  return h("ul.stack", rows);
}

/** @param {Place} frame */
const frameRow = (frame) =>
  h(
    frame.origin === "user" ? "li" : "li.muted",
    `${frame.file}:${frame.line ?? "?"} in ${frame.function ?? "?"}`,
    frame.code && h("div", frame.code),
  );

/** @param {Place[]} frames */
function fold(frames) {
  const button = h("button.inline", `${frames.length} library frames`);
  const row = h("li", button);
  replaceOnClick(button, () => row.replaceWith(...frames.map(frameRow)));
  return row;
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
