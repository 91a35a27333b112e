// The routes to places in a lane.

import { NO_SELECTION, compileRoute, eventRoute, graphRoute } from "../core/route.js";

/**
 * @import { RouteChanges } from "../core/route.js"
 * @import { Lane } from "./lane.js"
 */

/** @type {(lane: Lane, index: number) => RouteChanges} */
export const executionRoute = (lane, index) => ({
  ...graphRoute(lane.rank.number, lane.graphAt(index).name),
  at: index,
});

/**
 * To where the rank stood when its record ended.
 * @type {(lane: Lane) => RouteChanges}
 */
export function lastPlaceRoute(lane) {
  const [rank, stall] = [lane.rank.number, lane.finalStall];
  const compile = stall?.inCompile && lane.spans.at(-1)?.compile;
  if (compile) return compileRoute(rank, compile.index);
  if (stall && stall.execution !== null && lane.holds(stall.execution)) return executionRoute(lane, stall.execution);
  if (stall) return stall.event === null ? { ...NO_SELECTION, rank, stall: 0 } : eventRoute(rank, stall.event);
  return lane.events ? eventRoute(rank, lane.events.rows[lane.events.length - 1]) : { ...NO_SELECTION, rank };
}
