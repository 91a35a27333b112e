// Two fingers on a touch screen.

/**
 * Gives a function that tells whether a pinch is going on, since each finger also looks like a drag.
 * @param {HTMLElement} element
 * @param {(factor: number, clientX: number) => void} handle The factor is below 1 where the fingers spread.
 */
export function onPinch(element, handle) {
  /** @type {Map<number, PointerEvent>} */
  const fingers = new Map();
  let isPinching = false;

  function spread() {
    const [one, other] = fingers.values();
    return Math.max(1, Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY));
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.isPrimary) fingers.clear();
    fingers.set(event.pointerId, event);
    isPinching = fingers.size > 1;
  });
  element.addEventListener("pointermove", (event) => {
    if (!fingers.has(event.pointerId)) return;
    const before = fingers.size === 2 ? spread() : 0;
    fingers.set(event.pointerId, event);
    const still = [...fingers.values()].find((finger) => finger !== event);
    if (before && still) handle(before / spread(), still.clientX);
  });
  element.addEventListener("lostpointercapture", (event) => fingers.delete(event.pointerId));
  return () => isPinching;
}
