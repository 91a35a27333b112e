// Links from a line of source to the compiles, ops, guards and events that come from it.

import { eventBadge, statusBadge } from "../core/badges.js";
import { present } from "../core/collections.js";
import { h } from "../core/dom.js";
import { formatCount, shortened } from "../core/format.js";
import { routeLink } from "../core/links.js";
import { compileRoute } from "../core/route.js";
import { run } from "../core/run.js";

/**
 * @import { SourceMarkData } from "../core/payload.js"
 * @import { Rank } from "../core/rank.js"
 */

/** @type {Partial<Record<string, number>>} */
const MOST_OF_A_KIND = { compile: 4, resume: 4, ops: 1, guards: 1 };

/**
 * @param {SourceMarkData[]} marks
 * @param {Rank[]} ranks Those that the marks name.
 */
export function markLinks(marks, ranks) {
  return [...Map.groupBy(marks, ({ kind }) => kind)].map(([kind, alike]) => {
    const most = MOST_OF_A_KIND[kind] ?? 2;
    const shown = alike.slice(0, most).map((mark) => markLink(mark, ranks));
    if (alike.length <= most) return shown;
    const more = h("button.inline", `+${alike.length - most}`);
    more.addEventListener("click", () => {
      const rest = alike.slice(most).map((mark) => markLink(mark, ranks));
      more.replaceWith(...rest);
      rest[0].focus();
    });
    return [shown, more];
  });
}

/** @type {(mark: SourceMarkData, ranks: Rank[]) => HTMLElement} */
function markLink({ kind, text, rank, compile: index }, ranks) {
  const compile = index === null ? null : ranks.find(({ number }) => number === rank)?.compiles[index];
  const id = present([compile?.id, rank !== run.firstRank && `on rank ${rank}`]).join(" ");
  const target = compileRoute(rank, index);
  switch (kind) {
    case "compile":
    case "resume":
      return routeLink(
        "a",
        target,
        statusBadge(compile?.status ?? "unknown", `${kind === "resume" ? "resumes as" : "compile"} ${id}`),
      );
    case "ops":
      return routeLink("a", { ...target, dump: "dynamo_graph" }, h("span.badge", id ? `ops in ${id}` : "ops"));
    case "guards":
      return routeLink(
        "a",
        { ...target, dump: "guards" },
        h("span.badge", `${formatCount(Number(text), "guard")} in ${id}`),
      );
    default:
      return routeLink(
        "a.event",
        target,
        eventBadge(kind),
        " ",
        h("span", { title: text }, shortened(text, 70)),
        id && h("span.muted", ` in ${id}`),
      );
  }
}
