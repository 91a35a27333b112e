// Pointer, wheel and keys on a canvas or a picture.

import { hideTooltip, showTooltip } from "./tooltip.js";

/** @import { Child } from "./dom.js" */

/**
 * What is under the pointer. It can be clicked if it has a `target`.
 * @template Target
 * @typedef {{ tip: Child, target?: Target }} Hit
 */

const DRAG_PIXELS = 3;
const PIXELS_A_WHEEL_LINE = 30;

/**
 * Tells hovering, clicking and dragging apart. `click` gets the event that pressed the button.
 * @param {HTMLElement} element
 * @param {object} handlers
 * @param {(event: PointerEvent) => void} [handlers.hover]
 * @param {(press: PointerEvent) => void} handlers.click
 * @param {(event: PointerEvent, previous: PointerEvent, press: PointerEvent) => void} [handlers.drag]
 * @param {(event: PointerEvent, press: PointerEvent) => void} [handlers.drop]
 */
export function onPointer(element, { hover, click, drag, drop }) {
  /** @type {PointerEvent | null} */
  let press = null;
  /** @type {PointerEvent | null} */
  let dragged = null;
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    [press, dragged] = [event, null];
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    const moved = press && Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > DRAG_PIXELS;
    if (!drag || !press || !(dragged || moved)) return hover?.(event);
    hideTooltip();
    drag(event, dragged ?? press, press);
    dragged = event;
  });
  element.addEventListener("pointerup", (event) => {
    if (press && dragged) drop?.(event, press);
    else if (press) click(press);
  });
  element.addEventListener("lostpointercapture", () => (press = dragged = null));
  element.addEventListener("pointerleave", hideTooltip);
}

/**
 * The `hover` and `click` of a canvas whose parts have tooltips.
 * @template Target
 * @param {HTMLElement} canvas
 * @param {(x: number, y: number) => Hit<Target> | null} hitAt
 * @param {(target: Target) => void} onChoose
 */
export function hitHandlers(canvas, hitAt, onChoose) {
  /** @param {PointerEvent} event */
  function hitUnder({ clientX, clientY }) {
    const { left, top } = canvas.getBoundingClientRect();
    return hitAt(clientX - left, clientY - top);
  }

  return {
    /** @param {PointerEvent} event */
    hover(event) {
      const hit = hitUnder(event);
      canvas.style.cursor = hit?.target === undefined ? "" : "pointer";
      if (hit) showTooltip(event, hit.tip);
      else hideTooltip();
    },
    /** @param {PointerEvent} event */
    click(event) {
      const target = hitUnder(event)?.target;
      if (target !== undefined) onChoose(target);
    },
  };
}

/**
 * Takes the wheel from the page. The handler gets its turn in pixels.
 * @param {HTMLElement} element
 * @param {(across: number, down: number, event: WheelEvent) => void} handle
 */
export function onWheel(element, handle) {
  /** @param {WheelEvent} event */
  function listener(event) {
    event.preventDefault();
    hideTooltip();
    const pixels = event.deltaMode ? PIXELS_A_WHEEL_LINE : 1;
    handle(event.deltaX * pixels, event.deltaY * pixels, event);
  }
  element.addEventListener("wheel", listener, { passive: false });
}

/**
 * All other keys, and the browser's shortcuts, keep their meaning.
 * @param {HTMLElement} element
 * @param {Record<string, () => void>} actions By the names of their keys, with spaces between them.
 */
export function onKeys(element, actions) {
  const byKey = new Map(
    Object.entries(actions).flatMap(([keys, action]) => keys.split(" ").map((key) => [key, action])),
  );
  element.addEventListener("keydown", (event) => {
    const action = byKey.get(event.key);
    if (!action || event.target !== element || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}
