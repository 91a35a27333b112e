// A compile's guards, reworded, with the lines that they come from.

import { h } from "../../core/dom.js";
import { formatCount, formatPlace, shortened } from "../../core/format.js";
import { placeLink } from "../../core/links.js";
import { DataTable } from "../../core/table.js";

/**
 * @import { Child } from "../../core/dom.js"
 * @import { GuardData } from "../../core/payload.js"
 */

const LONGEST_GUARD = 240;

/** @type {(guards: GuardData[], tools: Child) => HTMLElement} */
export function guardTable(guards, tools) {
  return new DataTable({
    name: "guards",
    rows: guards,
    filter: `Filter ${formatCount(guards.length, "guard")}`,
    tools: [h("span.spacer"), tools],
    columns: [
      {
        title: "Holds while",
        value: ({ expression }) => expression,
        cell: ({ expression }) =>
          h(
            "span.mono.reason",
            { title: expression.length > LONGEST_GUARD && expression },
            shortened(expression, LONGEST_GUARD),
          ),
      },
      guards.some(({ kind }) => kind) && {
        title: "Kind",
        value: ({ kind }) => kind,
        cell: ({ kind }) => h("span.badge", kind),
      },
      {
        title: "From",
        value: ({ place }) => place && `${formatPlace(place)} ${place.code ?? ""}`,
        cell: ({ place }) => [placeLink(place), place?.code && h("div.mono.muted", shortened(place.code, 90))],
      },
    ],
  }).element;
}
