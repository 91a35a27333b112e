// The Breaks view: all graph breaks, restarts, failures and recompiles of the run. The user's own code comes first.

import { eventBadge } from "../core/badges.js";
import { readJson } from "../core/blobs.js";
import { card } from "../core/cards.js";
import { joined } from "../core/collections.js";
import { h } from "../core/dom.js";
import { formatNumber, formatPlace } from "../core/format.js";
import { placeLink, routeLink } from "../core/links.js";
import { compileRoute, go } from "../core/route.js";
import { run } from "../core/run.js";
import { DataTable } from "../core/table.js";
import { eventReason } from "./event_reason.js";
import { ranksColumn } from "./ranks_column.js";

/** @import { EventRow } from "../core/payload.js" */

const MOST_COMPILE_LINKS = 4;

/** @type {import("../core/slot.js").View} */
export const breaksView = {
  title: "Breaks and recompiles",
  count: () => run.eventCount,
  async render(box) {
    const rows = await readJson(run.events);
    const inCompiles = rows.some((row) => row.function);
    const table = new DataTable({
      name: "breaks",
      rows,
      columns: [
        { title: "What", value: ({ kind }) => kind.replaceAll("-", " "), cell: ({ kind }) => eventBadge(kind) },
        { title: "Reason or failed guard", value: ({ reason }) => reason, cell: eventReason },
        { title: "Where", value: ({ place }) => place && formatPlace(place), cell: placeCell },
        inCompiles && { title: "Function", value: (row) => row.function },
        inCompiles && { title: "Compile", value: ({ compiles }) => compiles.at(0)?.id, cell: compileLinks },
        run.ranks.length > 1 && ranksColumn,
        { title: "Times", numeric: true, value: ({ times }) => times },
        run.hasOrder && {
          title: "Graph calls",
          hint: "How often the resulting graphs ran, on one rank",
          numeric: true,
          value: ({ calls }) => calls,
          cell: ({ calls }) => calls !== null && formatNumber(calls),
        },
      ],
      onSelect: ({ rank, compiles }) => go(compileRoute(rank, compiles.at(0)?.index)),
      filter: "Filter by reason, file or function",
      empty: "The log holds no graph break, restart, failure or recompile.",
    });
    box.append(card(null, table.element));
  },
};

/** @param {EventRow} row */
function placeCell({ place, userPlace }) {
  const inLibrary = place !== null && place.origin !== "user";
  return [placeLink(place), inLibrary && userPlace && h("div.muted.nowrap", "from ", placeLink(userPlace))];
}

/** @param {EventRow} row */
function compileLinks({ rank, compiles }) {
  const links = compiles
    .slice(0, MOST_COMPILE_LINKS)
    .map(({ index, id }) => routeLink("a", compileRoute(rank, index), id));
  return [joined(links, ", "), compiles.length > links.length && ", …"];
}
