// The buttons, gestures and keys that move the timeline.

import { LAUNCH_HINT } from "../core/badges.js";
import { signButton } from "../core/controls.js";
import { h } from "../core/dom.js";
import { hitHandlers, onKeys, onPointer, onWheel } from "../core/gestures.js";
import { clamp } from "../core/numbers.js";
import { NO_SELECTION, go } from "../core/route.js";
import { run } from "../core/run.js";
import { onPinch } from "./pinch.js";

/**
 * @import { ProfiledStretch } from "../core/payload.js"
 * @import { LaneList } from "./lane_list.js"
 * @import { Timeline } from "./timeline.js"
 */

/** @type {(timeline: Timeline) => HTMLElement} */
export function zoomToolbar(timeline) {
  const launch = run.graphs.some((graph) => graph.launch && graph.total !== null);
  return h(
    "div.toolbar",
    h(
      "span.segmented",
      signButton("Zoom out", "−", () => timeline.zoom(2)),
      signButton("Zoom in", "+", () => timeline.zoom(0.5)),
      h("button", { onclick: () => timeline.showAll() }, "Whole run"),
    ),
    launch && h("span.badge.warning", { title: LAUNCH_HINT }, "GPU graphs show launch times"),
    run.profiled && profiledButton(run.profiled),
    h("span.spacer"),
    h("span.muted.hint", "Scroll to zoom, drag to pan, click to open. Keys: ← → ↑ ↓ + − 0, N P E F"),
  );
}

/** @param {ProfiledStretch} stretch */
function profiledButton({ rank, start, end }) {
  const margin = Math.round((end - start) / 50);
  const onclick = () => go({ ...NO_SELECTION, rank, axis: "time", from: start - margin, to: end + margin });
  return h("button", { onclick, title: "Under each, a thin bar shows when its kernels ran" }, "Profiled calls");
}

/** @type {(timeline: Timeline, lanes: LaneList, ruler: HTMLElement) => void} */
export function listenForGestures(timeline, lanes, ruler) {
  const canvas = lanes.canvas.element;
  for (const element of [canvas, ruler]) {
    onWheel(element, (across, down, { shiftKey, ctrlKey, offsetX }) => {
      // A pinch on a touchpad is a wheel with Ctrl.
      if (!ctrlKey && (shiftKey || Math.abs(across) > Math.abs(down)))
        timeline.pan((across || down) / canvas.clientWidth);
      else timeline.zoom(Math.exp(clamp(down * (ctrlKey ? 0.01 : 0.0025), -1, 1)), offsetX / canvas.clientWidth);
    });
  }
  const isPinching = onPinch(canvas, (factor, clientX) =>
    timeline.zoom(factor, (clientX - canvas.getBoundingClientRect().left) / canvas.clientWidth),
  );
  onPointer(canvas, {
    ...hitHandlers(
      canvas,
      (x, y) => lanes.hitAt(x, y),
      (changes) => isPinching() || timeline.select(changes),
    ),
    drag(event, previous) {
      if (isPinching()) return;
      timeline.pan((previous.clientX - event.clientX) / canvas.clientWidth);
      lanes.element.scrollTop += previous.clientY - event.clientY;
    },
  });
  onKeys(canvas, {
    "ArrowLeft a": () => timeline.pan(-0.15),
    "ArrowRight d": () => timeline.pan(0.15),
    ArrowUp: () => timeline.selectNextRank(-1),
    ArrowDown: () => timeline.selectNextRank(1),
    "+ = w": () => timeline.zoom(0.6),
    "- _ s": () => timeline.zoom(1 / 0.6),
    "0 Home": () => timeline.showAll(),
    "n N Enter": () => timeline.selectNextExecution(1),
    "p P": () => timeline.selectNextExecution(-1),
    e: () => timeline.selectNextEvent(1),
    E: () => timeline.selectNextEvent(-1),
    "f F": () => timeline.followWait(),
  });
}
