// Small parts that several views show.

const DIRECTION_SIGNS = { forward: "▸", backward: "◂" };
const STATUS_TONES = { ok: "ok", failed: "error", limit: "warning", unfinished: "warning" };
const STATUS_SIGNS = { ok: "✓", failed: "✕", limit: "!", unfinished: "…", empty: "∅" };
const STATUS_HINTS = {
  empty: "No graph came of it",
  limit: "Refused: too many recompiles",
  unfinished: "The log ends inside it",
  unknown: "The log has no metrics for it",
};
const EVENT_TONES = { failure: "error", "recompile-limit": "error", "graph-break": "warning", recompile: "warning" };
const LAUNCH_HINT = "This graph runs on a GPU, so its times are launch times: the kernels may finish later.";

const graphTitle = (graph) => joined([graph.label, DIRECTION_SIGNS[graph.kind]], " ").join("");
const swatch = (graph) => h(`span.swatch.series-${graph.colour}${graph.kind === "backward" ? ".backward" : ""}`);
const cacheBadge = (cache, prefix = "") => cache && h(cache === "hit" ? "span.badge.ok" : "span.badge", prefix + cache);
const eventBadge = (kind) => h(`span.badge.${EVENT_TONES[kind] ?? ""}`, kind.replaceAll("-", " "));

function statusBadge(status, text = status) {
  return h(
    `span.badge.${STATUS_TONES[status] ?? ""}`,
    { title: STATUS_HINTS[status] ?? status },
    `${STATUS_SIGNS[status] ?? "?"} ${text}`,
  );
}

function graphChip(rank, graph, ...more) {
  return routeLink("a.chip", graphRoute(rank.number, graph.name), swatch(graph), graphTitle(graph), more);
}

/** A file and line, which leads to the Source tab where that has the line. */
function placeLink(place) {
  if (!place?.file && place?.line == null) return null;
  const target = { view: "source", file: place.file, source: place.line };
  const linked = run.source && place.file && (place.origin ?? "user") === "user";
  const element = linked ? routeLink("a.place", target, formatPlace(place)) : h("span.place.muted", formatPlace(place));
  element.title = place.file ?? "";
  return element;
}

function stackList(stack) {
  const frameRow = (frame) =>
    h(
      frame.origin === "user" ? "li" : "li.muted",
      `${frame.file}:${frame.line ?? "?"} in ${frame.function ?? "?"}`,
      frame.code && h("div", frame.code),
    );
  return h("ul.stack", stack.map(frameRow));
}

/** An event's reason, which opens to all that PyTorch said. */
function eventText(event) {
  const reason = h("span.reason", shortened(event.reason, 300));
  if (!event.detail && !event.stack.length) return reason;
  return disclosure(reason, () => [
    event.detail && h("pre.said", event.detail),
    event.stack.length > 0 && stackList(event.stack),
  ]);
}

/** One bar cut into `parts`: [name, amount, class]. */
function shareBar(parts) {
  const piece = ([name, amount, tone]) =>
    styled(h(`span.${tone}`, { title: `${name}: ${formatDuration(amount)}` }), { flexGrow: amount });
  return h("span.shares", parts.filter(([, amount]) => amount > 0).map(piece));
}

function shareLegend(parts, describe) {
  return h(
    "span.legend",
    parts.map(([name, amount, tone]) =>
      h("span", h(`span.swatch.${tone}`), name, describe && h("b", describe(amount))),
    ),
  );
}

/** A `link` record, with its URL in plain sight. Only a web address becomes a link. */
function loggedLink([name, url]) {
  if (!/^https?:\/\//i.test(url)) return h("li", `${name}: `, h("code", url));
  return h("li", `${name}: `, h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, url));
}
