// The Search view: names, reasons, source lines and the text of every dump, on all ranks.

import { eventBadge, graphTitle } from "../core/badges.js";
import { readJson } from "../core/blobs.js";
import { present } from "../core/collections.js";
import { h } from "../core/dom.js";
import { formatCount, formatPlace } from "../core/format.js";
import { excerpt, withMatches } from "../core/matches.js";
import { loadRank } from "../core/rank.js";
import { compileRoute, graphRoute, route, routeRank } from "../core/route.js";
import { run } from "../core/run.js";
import { MOST_DUMP_RESULTS, searchDumps } from "./search_dumps.js";
import { resultGroup, resultRow } from "./search_results.js";

/** @type {import("../core/slot.js").View} */
export const searchView = {
  applies: () => Boolean(route.q),
  key: () => route.q,
  async render(box) {
    const query = route.q ?? "";
    const groups = present(await searchNames(query.toLowerCase()));
    const list = h("div");
    const status = h("p.footnote", { role: "status" }, "Searching the dumps…");
    box.append(
      h("section.card.results", h("h2", `Results for “${query}”`), h("div.table-scroll", groups, list), status),
    );
    // Not awaited: results arrive rank by rank, and the search stops when the view goes.
    searchDumps(query, list).then((dumps) => (status.textContent = outcome(dumps, groups.length > 0) + unsearched()));
  },
};

/** @param {string} needle */
async function searchNames(needle) {
  /** @param {(string | null)[]} texts */
  const has = (...texts) => texts.some((text) => text?.toLowerCase().includes(needle));
  /** @param {(string | null)[]} texts */
  const marked = (...texts) => withMatches(present(texts).join(" · "), needle);
  const [rank, events, files] = await Promise.all([
    loadRank(routeRank()),
    readJson(run.events),
    run.source ? readJson(run.source) : [],
  ]);
  const lines = files.flatMap((file) =>
    file.lines.filter(({ code }) => has(code)).map(({ number, code }) => ({ file: file.name, line: number, code })),
  );
  return [
    resultGroup(
      "Graphs",
      run.graphs.filter((graph) => has(graph.label, graph.name, graph.id, graph.file, graph.kind)),
      (graph) =>
        resultRow(
          graphRoute(graph.rank, graph.name),
          marked(graphTitle(graph)),
          marked(graph.name, graph.id, formatPlace(graph)),
        ),
    ),
    resultGroup(
      "Compiles",
      rank.compiles.filter((compile) => has(compile.label, compile.id, compile.file)),
      (compile) =>
        resultRow(
          compileRoute(rank.number, compile.index),
          marked(compile.label),
          marked(compile.id, formatPlace(compile)),
        ),
    ),
    resultGroup(
      "Breaks and recompiles",
      events.filter((event) => has(event.reason, event.detail, event.kind)),
      (event) => {
        const text = [event.reason, event.detail].find((each) => has(each)) ?? event.reason ?? "";
        return resultRow(
          compileRoute(event.rank, event.compiles.at(0)?.index),
          [eventBadge(event.kind), " ", event.function],
          excerpt(text, needle),
        );
      },
    ),
    resultGroup("Source lines", lines, (place) =>
      resultRow(
        { view: "source", file: place.file, source: place.line },
        formatPlace(place),
        excerpt(place.code ?? "", needle),
      ),
    ),
  ];
}

/** @type {(dumps: number, foundNames: boolean) => string} */
function outcome(dumps, foundNames) {
  if (dumps >= MOST_DUMP_RESULTS) return `Stopped at ${MOST_DUMP_RESULTS} dumps.`;
  return dumps || foundNames ? `Found in ${formatCount(dumps, "dump")}.` : "Nothing matches.";
}

function unsearched() {
  if (!run.hasDumps) return " This report was made with --no-dumps, so it holds no dumps or source lines.";
  const lacking = run.ranks.filter(({ complete }) => !complete).length;
  return lacking ? ` The dumps of ${formatCount(lacking, "rank")} are not in this report.` : "";
}
