// What is said about an event that is no execution, and about a stall.

import { present } from "../core/collections.js";
import { h } from "../core/dom.js";
import { capitalised, formatDuration, formatMoment, formatPlace } from "../core/format.js";
import { findingLine } from "./descriptions.js";

/**
 * @import { Place, StallData } from "../core/payload.js"
 * @import { Lane } from "./lane.js"
 * @import { LaneEvent } from "./lane_events.js"
 */

/** @type {Partial<Record<string, { title: string, tone: "loading" | "optimizer" | "gc" | "waiting" }>>} */
export const EVENT_KINDS = {
  loader: { title: "a loader's fetch", tone: "loading" },
  optimizer: { title: "the optimizer's step", tone: "optimizer" },
  gc: { title: "the garbage collector", tone: "gc" },
  collective: { title: "collective", tone: "waiting" },
};

/**
 * Such as "all_reduce #31", or "send #2 to rank 1".
 * @param {LaneEvent} event
 */
export const eventName = ({ site, number }) =>
  site.collective && number !== null ? site.name.replace(/^\S+/, `$& #${number}`) : site.name;

/** @param {LaneEvent} event */
export const eventKind = ({ site }) => EVENT_KINDS[site.kind]?.title ?? site.kind;

/**
 * Such as "Tokens.__getitem__ (data.py:42)", or at the top level of a script the call, as in "backward (train.py:61)".
 * @param {{ place: Place | null, called: string | null }} where
 */
export function standingPlace({ place, called }) {
  if (!place) return null;
  const name = place.function === "<module>" ? called : place.function;
  return name ? `${name} (${formatPlace(place)})` : formatPlace(place);
}

/** @param {LaneEvent} event */
export function waitNote({ unmet, wait, start }) {
  return unmet?.note ?? (wait && `${formatDuration(wait.until - start)} until rank ${wait.rank} entered`);
}

/**
 * Such as "step 5 · at 4.120 s · took 1.3 ms".
 * @param {LaneEvent} event
 */
export function eventFacts({ site, step, start, end, hasEnd, outcome }) {
  const length = formatDuration(end - start);
  const open = end > start ? `never returned (open for ${length})` : "its end was not recorded";
  const ending = hasEnd ? `${site.collective?.launch ? "launch took" : "took"} ${length}` : open;
  // That is how a loader says that it has run out.
  const raised = outcome === "raised" && (site.kind === "loader" ? "ran out or raised" : "raised");
  return present([step, `at ${formatMoment(start, 1e3)}`, ending, raised]).join(" · ");
}

/** @param {StallData} stall */
export function stallFacts({ step, start, end, isFinal }) {
  const length = `no event for ${formatDuration(end - start)}${isFinal ? ", until the record ends" : ""}`;
  return present([step, `at ${formatMoment(start, 1e3)}`, length]).join(" · ");
}

/** @param {StallData} stall */
export const stallName = (stall) => standingPlace(stall) ?? "outside any graph";

/** @type {(lane: Lane, event: LaneEvent) => import("../core/dom.js").Child} */
export function eventTip(lane, event) {
  const { site, row } = event;
  const stall = lane.stallInEvent(row);
  const [note, standing] = [waitNote(event), stall && standingPlace(stall)];
  const identity = [`rank ${lane.rank.number}`, site.collective?.phrase, site.place && formatPlace(site.place)];
  return [
    h("div", h("b", eventName(event)), ` · ${eventKind(event)}`),
    h("div", eventFacts(event)),
    note && h("div", capitalised(note)),
    standing && h("div", `Stood in ${standing}`),
    h("div.muted", present(identity).join(" · ")),
    findingLine(lane, (target) => target.event === row),
  ];
}

/** @type {(lane: Lane, position: number) => import("../core/dom.js").Child} */
export const stallTip = (lane, position) => [
  h("div", h("b", stallName(lane.stalls[position]))),
  h("div", stallFacts(lane.stalls[position])),
  h("div.muted", `rank ${lane.rank.number}`),
  findingLine(lane, (target) => target.stall === position),
];
