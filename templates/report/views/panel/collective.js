// Who entered a collective when, and who never did.

import { present } from "../../core/collections.js";
import { h, styled } from "../../core/dom.js";
import { capitalised, formatDuration, formatRanks } from "../../core/format.js";
import { routeLink } from "../../core/links.js";
import { eventRoute, go } from "../../core/route.js";
import { knownRank } from "../../core/run.js";
import { DataTable } from "../../core/table.js";
import { eventName, stallName } from "../../timeline/event_words.js";
import { lastPlaceRoute } from "../../timeline/lane_routes.js";
import { loadLane } from "../../timeline/load_lane.js";
import { ABSENCES, NOT_ENTERED, awaitedRoute, readCall } from "../../timeline/shared_calls.js";

/**
 * @import { Child } from "../../core/dom.js"
 * @import { CollectiveData } from "../../core/payload.js"
 * @import { Lane } from "../../timeline/lane.js"
 * @import { LaneEvent } from "../../timeline/lane_events.js"
 * @import { Member, SharedCall } from "../../timeline/shared_calls.js"
 */

const MOST_ABSENT_NAMED = 8;

/** @type {(lane: Lane, event: LaneEvent, collective: CollectiveData) => Promise<HTMLElement>} */
export async function collectiveSection(lane, event, { phrase, group, launch }) {
  const call = await readCall(event);
  const where = call?.group ?? group;
  const unlisted = call
    ? "The other members' times were left out; --ranks and --steps give them."
    : "It cannot be matched with the other ranks' calls.";
  return h(
    "section.collective",
    h("h3", await headline(event, call)),
    h("p.muted", phrase, where && ` on process group ${where}`, launch && ". The times are those of its launch."),
    call?.versions.map((version) => h("p", `${capitalised(formatRanks(version.ranks))}: `, h("code", version.phrase))),
    call?.members.length ? [await absentees(call.members), arrivals(lane, call.members)] : h("p.muted", unlisted),
  );
}

/** @type {(event: LaneEvent, call: SharedCall | null) => Promise<Child>} */
async function headline(event, call) {
  const { wait, unmet, start } = event;
  const target = await awaitedRoute(event);
  /** @param {string} text */
  const link = (text) => (target ? routeLink("a", target, `${text} →`) : text);
  if (unmet) return call?.versions.length ? "The ranks' calls do not match" : link(capitalised(unmet.note));
  if (wait) return link(`Waited ${formatDuration(wait.until - start)} for rank ${wait.rank}`);
  return eventName(event);
}

/** @param {Member[]} members */
async function absentees(members) {
  const lines = [...Map.groupBy(members, ({ row }) => row)].map(async ([code, absent]) => {
    if (code >= 0) return null;
    const numbers = absent.map(({ rank }) => rank);
    const named =
      code === NOT_ENTERED ? numbers.filter((rank) => knownRank(rank) !== null).slice(0, MOST_ABSENT_NAMED) : [];
    const rest = numbers.filter((rank) => !named.includes(rank));
    const others = rest.length > 0 && h("li", h("b", capitalised(formatRanks(rest, 12))), `: ${ABSENCES[code]}`);
    return [await Promise.all(named.map(absentee)), others];
  });
  return h("ul.absent", await Promise.all(lines));
}

/** @param {number} rank */
async function absentee(rank) {
  const lane = await loadLane(rank);
  const stall = lane.finalStall;
  const event = stall && stall.event !== null ? lane.events?.ofRow(stall.event) : null;
  const places = present([
    stall?.inCompile && "a compile",
    event?.site.collective && eventName(event),
    stall?.execution != null && lane.holds(stall.execution) && lane.graphAt(stall.execution).label,
    stall?.place && stallName(stall),
  ]);
  const instead = places.length ? `is in ${places[0]}` : lane.rank.lane.ended ? "has exited" : "was last seen here";
  const name = h("b.error", `Rank ${rank} ${ABSENCES[NOT_ENTERED]}`);
  return h("li", name, ". It ", routeLink("a", lastPlaceRoute(lane), instead), ".");
}

/**
 * The last to enter comes first.
 * @type {(lane: Lane, members: Member[]) => HTMLElement}
 */
function arrivals(lane, members) {
  const rows = members.filter(({ row }) => row >= 0).sort((one, other) => other.entered - one.entered);
  const ends = rows.map(({ entered, duration }) => entered + (duration ?? 4 * entered));
  const whole = ends.reduce((most, end) => Math.max(most, end), 1);

  /** @param {Member} member */
  function bar({ entered, duration }) {
    const width = duration === null ? whole - entered : duration;
    const place = { marginLeft: `${(100 * entered) / whole}%`, width: `${(100 * width) / whole}%` };
    return h("div.arrival", styled(h("span.waiting", duration === null && "▷"), place));
  }

  /** @param {Member} member */
  const stay = ({ duration, outcome }) =>
    duration === null ? "never returned" : `${formatDuration(duration)}${outcome === "raised" ? ", raised" : ""}`;
  return new DataTable({
    rows,
    isSelected: ({ rank }) => rank === lane.rank.number,
    onSelect: ({ rank, row }) => knownRank(rank) !== null && go(eventRoute(rank, row)),
    columns: [
      { title: "Rank", value: ({ rank }) => rank, cell: ({ rank }) => `rank ${rank}` },
      {
        title: "Entered",
        numeric: true,
        hint: "After the first member",
        value: ({ entered }) => entered,
        cell: ({ entered }) => (entered ? `+${formatDuration(entered)}` : "first"),
      },
      { title: "Stayed", numeric: true, value: ({ duration }) => duration, cell: stay },
      { title: "From entering to leaving", value: ({ entered }) => entered, cell: bar },
    ],
  }).element;
}
