// The usual step as one bar, cut into its parts. The analysis gives all the figures, as it does to `check`.

import { LAUNCH_HINT, graphTitle, swatch } from "../core/badges.js";
import { present } from "../core/collections.js";
import { h, styled } from "../core/dom.js";
import { formatCount, formatDuration, formatShare } from "../core/format.js";
import { routeLink } from "../core/links.js";
import { graphRoute } from "../core/route.js";
import { run } from "../core/run.js";
import { sequenceChips } from "./step_sequence.js";

/**
 * @import { StepPart, UsualStep } from "../core/payload.js"
 * @import { Rank } from "../core/rank.js"
 */

const MOST_CHIPS = 12;
const MOST_NAMED_PARTS = 7;

/** @type {Partial<Record<string, string>>} */
const TONES = { loader: "loading", wait: "waiting", collective: "waiting", optimizer: "optimizer", gc: "gc" };

/** @param {StepPart} part */
const toneOf = ({ kind, graph }) =>
  graph ? `series-${graph.colour}${graph.kind === "backward" ? ".backward" : ""}` : (TONES[kind] ?? "between");

/** @param {StepPart} part */
const nameOf = ({ name, graph }) => (graph ? graphTitle(graph) : name);

/**
 * Every part is in the bar, and the `most` longest are named under it.
 * @param {UsualStep} usual
 * @param {import("../core/dom.js").Child} [more] What follows the names.
 */
export function stepBreakdown({ rank, duration, parts, launch }, most = Infinity, more = null) {
  const longest = parts.toSorted((one, other) => other.duration - one.duration);
  const named = parts.length > most + 1 ? longest.slice(0, most) : parts;

  /** @param {StepPart} part */
  function hint(part) {
    const caveat = part.kind === "line" ? "estimated from stack samples" : launch && part.graph && LAUNCH_HINT;
    const figure = `${nameOf(part)}: ${formatDuration(part.duration)} (${formatShare(part.duration, duration)})`;
    return present([figure, caveat]).join(". ");
  }

  /** @param {StepPart} part */
  function entry(part) {
    const text = [nameOf(part), h("b", formatDuration(part.duration))];
    const element = part.graph
      ? routeLink("a", graphRoute(rank, part.graph.name), swatch(part.graph), text)
      : h("span", h(`span.swatch.${toneOf(part)}`), text);
    return Object.assign(element, { title: hint(part) });
  }

  const pieces = parts.map((part) =>
    styled(h(`span.${toneOf(part)}`, { title: hint(part) }), { flexGrow: `${(1000 * part.duration) / duration}` }),
  );
  const rest = named !== parts && routeLink("a", { view: "steps" }, `${parts.length - most} more`);
  const entries = parts.filter((part) => named.includes(part)).map(entry);
  return h("div.breakdown", h("span.shares", pieces), h("div.legend", entries, rest, more));
}

/** @param {UsualStep} usual */
export function usualStepGutter({ rank, duration, steps }) {
  const whose = run.ranks.length > 1 && ` on rank ${rank}`;
  const title = `The median of ${formatCount(steps, "step")}, away from compiles`;
  return h("div.gutter.usual", { title }, "Usual step", h("small", h("b", formatDuration(duration)), whose));
}

/**
 * The first row of the timeline. Without times, it has the usual step's graphs.
 * @param {Rank} rank
 */
export function usualStepRow(rank) {
  const { usualStep } = run;
  const { usual, count = 0 } = rank.steps ?? {};
  const differing = usual ? count - usual.count : 0;
  /** @param {string} text */
  const toSteps = (text) => routeLink("a.aside", { view: "steps", rank: rank.number }, text);
  const others =
    differing > 0 && toSteps(`${formatCount(differing, "step")} ${differing === 1 ? "differs" : "differ"}`);
  if (usualStep)
    return h("div.timeline-row", usualStepGutter(usualStep), stepBreakdown(usualStep, MOST_NAMED_PARTS, others));
  if (!usual?.calls) return null;
  const rest = (usual.cut || usual.sequence.length > MOST_CHIPS) && toSteps("and more");
  return h(
    "div.timeline-row",
    h("div.gutter", "Usual step", h("small", formatCount(usual.count, "step"))),
    h("div.chips", sequenceChips(rank, usual.sequence.slice(0, MOST_CHIPS), true), rest, others),
  );
}
