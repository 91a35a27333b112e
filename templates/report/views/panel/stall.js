// Where each thread of a rank stood while nothing happened.

import { readJson } from "../../core/blobs.js";
import { disclosure } from "../../core/controls.js";
import { h } from "../../core/dom.js";
import { formatCount, formatDuration, formatPlace } from "../../core/format.js";
import { run } from "../../core/run.js";
import { standingPlace } from "../../timeline/event_words.js";

/** @import { Place, StallData } from "../../core/payload.js" */

/** @param {StallData} stall */
export async function stallSection(stall) {
  const [working, ...others] = stall.threads ? await readJson(stall.threads) : [];
  const place = standingPlace(stall);
  const why = run.hasDumps ? "No stack was recorded." : "Stacks were left out (--no-dumps).";
  return h(
    "section.stall",
    h("h3", `Stood still for ${formatDuration(stall.end - stall.start)}`, place && ` in ${place}`),
    working ? frameList(working.frames) : h("p.muted", why),
    others.map(({ name, frames }) => disclosure(`Thread ${name ?? "without a name"}`, () => frameList(frames))),
  );
}

/**
 * Outermost first. The frames of libraries are folded, except the innermost of all.
 * @param {Place[]} frames
 */
function frameList(frames) {
  /** @type {Place[][]} */
  const runs = [];
  frames.forEach((frame, at) => {
    const folds = frame.origin !== "user" && at < frames.length - 1;
    if (folds && at > 0 && frames[at - 1].origin !== "user") runs.at(-1)?.push(frame);
    else runs.push([frame]);
  });
  /** @param {Place[]} part */
  const folded = (part) =>
    h(
      "div.muted",
      disclosure(`${formatCount(part.length, "frame")} in libraries`, () => part.map(frameLine)),
    );
  return h(
    "div.frames",
    runs.map((part) => (part.length > 1 ? folded(part) : frameLine(part[0]))),
  );
}

/** @param {Place} frame */
const frameLine = (frame) =>
  h(
    frame.origin === "user" ? "div" : "div.muted",
    { title: frame.file },
    h(frame.origin === "user" ? "b" : "span", frame.function ?? "?"),
    `  ${formatPlace(frame)}`,
    frame.code && h("div.muted", `  ${frame.code}`),
  );
