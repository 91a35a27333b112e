// The panel of an event that is no execution, or of a stall.

import { card, factList, notice } from "../../core/cards.js";
import { joined } from "../../core/collections.js";
import { fill, h } from "../../core/dom.js";
import { capitalised, formatNumber } from "../../core/format.js";
import { placeLink } from "../../core/links.js";
import { route, routeRank } from "../../core/route.js";
import { run } from "../../core/run.js";
import { eventFacts, eventKind, eventName, stallFacts, stallName } from "../../timeline/event_words.js";
import { loadLane } from "../../timeline/load_lane.js";
import { routeTarget } from "../../timeline/targets.js";
import { collectiveSection } from "./collective.js";
import { headerWith } from "./header.js";
import { stallSection } from "./stall.js";

/**
 * @import { Lane } from "../../timeline/lane.js"
 * @import { LaneEvent } from "../../timeline/lane_events.js"
 */

/** @type {import("../../core/slot.js").View} */
export const eventPanel = {
  key: () => JSON.stringify([routeRank(), route.event, route.stall]),
  async render(box) {
    const lane = await loadLane(routeRank());
    const target = routeTarget();
    const event = target.event === null ? null : lane.events?.ofRow(target.event);
    const stall = target.stall === null ? null : lane.stalls[target.stall];
    const where = run.ranks.length > 1 && `rank ${lane.rank.number}`;
    if (event) {
      const header = headerWith(eventName(event), [eventKind(event), where, caller(event)], timing(eventFacts(event)));
      fill(box, h("section.card.detail.event", header, await eventBody(lane, event)));
    } else if (stall) {
      const header = headerWith(stallName(stall), ["standing still", where], timing(stallFacts(stall)));
      fill(box, h("section.card.detail.event", header, h("div.event-body", await stallSection(stall))));
    } else fill(box, card(null, notice(`Rank ${routeRank()} has no such event in this report.`)));
  },
};

/** @param {string} facts */
const timing = (facts) => h("p.execution", capitalised(facts));

/** @param {LaneEvent} event */
function caller({ site: { place, called, name } }) {
  return place && joined([called && !name.includes(called) && `from ${called},`, placeLink(place)], " ");
}

/** @type {(lane: Lane, event: LaneEvent) => Promise<HTMLElement>} */
async function eventBody(lane, event) {
  const stall = lane.stallInEvent(event.row);
  const { site, number } = event;
  const earlier = number !== null && formatNumber(number);
  const facts = { "Recorded as": h("code", site.fullName), "Earlier ones of its series": earlier };
  return h(
    "div.event-body",
    site.collective && (await collectiveSection(lane, event, site.collective)),
    stall && (await stallSection(stall)),
    !site.collective && !stall && factList(facts),
  );
}
