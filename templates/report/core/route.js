// The URL holds the view: #rank=0&graph=graph_3&dump=output_code. Views read `route` and change it with `go`.

import { knownRank, openingSpot, run } from "./run.js";

/**
 * @typedef {"view" | "rank"} PageField
 * @typedef {"graph" | "compile" | "at" | "dump" | "line" | "find" | "kernel"} PanelField
 * @typedef {"form" | "wrap" | "mark" | "pane" | "enlarged"} PanelTabField
 * @typedef {`sort.${string}` | `filter.${string}`} TableField After the dot stands the table's name.
 * @typedef {"axis" | "from" | "to" | "step" | "event" | "stall" | "skip" | "heat" | "open"} TimelineField
 * @typedef {"frames" | "only" | "file" | "source" | "left" | "right" | "ignore" | "q"} OtherViewField
 * @typedef {PageField | PanelField | PanelTabField | TableField | TimelineField | OtherViewField} Field
 * @typedef {Partial<Record<Field, string | number | null>>} RouteChanges Null removes a field.
 */

export const NO_SELECTION = {
  graph: null,
  compile: null,
  at: null,
  event: null,
  stall: null,
  skip: null,
  line: null,
  find: null,
  kernel: null,
  mark: null,
  form: null,
  enlarged: null,
  "filter.calls": null,
  "filter.guards": null,
};

/** @type {Partial<Record<Field, string>>} */
export let route = readRoute();

/** @type {(() => void)[]} */
const listeners = [];

function readRoute() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function announce() {
  route = readRoute();
  for (const listener of listeners) listener();
}

/**
 * Calls `listener` now, and after each change that the page must follow.
 * @param {() => void} listener
 */
export function followRoute(listener) {
  listeners.push(listener);
  addEventListener("popstate", announce);
  announce();
}

/** @param {RouteChanges} changes */
export function hashWith(changes) {
  const fields = Object.entries({ ...route, ...changes }).filter(([, value]) => value != null);
  return `#${new URLSearchParams(fields.map(([name, value]) => [name, String(value)]))}`;
}

/** @param {RouteChanges} changes */
export function go(changes, { replace = false } = {}) {
  if (replace) remember(changes);
  else if (hashWith(changes) !== hashWith({})) history.pushState(null, "", hashWith(changes));
  announce();
}

/**
 * Notes a change that is on the screen already, and that deserves no step in the history.
 * @param {RouteChanges} changes
 */
export function remember(changes) {
  history.replaceState(null, "", hashWith(changes));
  route = readRoute();
}

/** @type {(rank: number, name: string) => RouteChanges} */
export const graphRoute = (rank, name) => ({ ...NO_SELECTION, rank, graph: name });

/**
 * With no index, to what the rank logged outside any compile.
 * @type {(rank: number, index?: number | null) => RouteChanges}
 */
export const compileRoute = (rank, index) => ({ ...NO_SELECTION, rank, compile: index ?? "outside", dump: null });

/** @type {(rank: number, step: number) => RouteChanges} */
export const stepRoute = (rank, step) => ({ ...NO_SELECTION, view: "timeline", rank, step, from: null, to: null });

/**
 * By its row in the rank's timeline.
 * @type {(rank: number, row: number) => RouteChanges}
 */
export const eventRoute = (rank, row) => ({ ...NO_SELECTION, rank, event: row });

/** @param {Field} name */
export function routeNumber(name) {
  const number = Number.parseFloat(route[name] ?? "");
  return Number.isFinite(number) ? number : null;
}

export const routeSelectsEvent = () => route.event !== undefined || route.stall !== undefined;

export const routeSelects = () => route.graph !== undefined || route.compile !== undefined || routeSelectsEvent();

export const routeRank = () =>
  knownRank(routeNumber("rank")) ?? (routeSelects() ? null : openingSpot()?.rank) ?? run.firstRank;
