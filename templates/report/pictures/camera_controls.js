// The buttons, gestures and keys that move a picture.

import { signButton } from "../core/controls.js";
import { h } from "../core/dom.js";
import { onKeys, onPointer, onWheel } from "../core/gestures.js";

/** @import { Camera } from "./camera.js" */

const ZOOM_FACTOR = 1.4;
const PAN_PIXELS = 120;

/** @param {Camera} camera */
export function zoomButtons(camera) {
  return h(
    "span.segmented",
    signButton("Zoom out", "−", () => camera.zoom(1 / ZOOM_FACTOR)),
    signButton("Zoom in", "+", () => camera.zoom(ZOOM_FACTOR)),
    signButton("Fit the whole picture", "Fit", () => camera.fit()),
  );
}

/**
 * @param {HTMLElement} stage
 * @param {Camera} camera
 * @param {(press: PointerEvent) => void} click
 */
export function listenForGestures(stage, camera, click) {
  onPointer(stage, {
    click,
    drag: (event, previous) => camera.pan(event.clientX - previous.clientX, event.clientY - previous.clientY),
  });
  onWheel(stage, (across, down, { shiftKey, ctrlKey, clientX, clientY }) => {
    const { left, top } = stage.getBoundingClientRect();
    if (shiftKey) camera.pan(0, -(down || across));
    else if (Math.abs(across) > Math.abs(down)) camera.pan(-across, 0);
    else camera.zoom(Math.exp(-down * (ctrlKey ? 0.01 : 0.002)), clientX - left, clientY - top);
  });
  onKeys(stage, {
    ArrowLeft: () => camera.pan(PAN_PIXELS, 0),
    ArrowRight: () => camera.pan(-PAN_PIXELS, 0),
    ArrowUp: () => camera.pan(0, PAN_PIXELS),
    ArrowDown: () => camera.pan(0, -PAN_PIXELS),
    "+ =": () => camera.zoom(ZOOM_FACTOR),
    "-": () => camera.zoom(1 / ZOOM_FACTOR),
    0: () => camera.fit(),
  });
}
