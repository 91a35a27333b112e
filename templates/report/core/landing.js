// Where the window and the keyboard are after a link has led to a place in a view.

import { targetWithin } from "./dom.js";
import { go, route } from "./route.js";

// A link to a line or a kernel is about the panel.
let isArriving = location.hash !== "" && !(route.line ?? route.find ?? route.kernel);
let takesFocus = false;

/** A finding's Show is a whole link, so that it can be copied. A click keeps how things are laid out and sorted. */
export function listenForShow() {
  addEventListener("click", (event) => {
    const link = targetWithin(event, ".verdict a.button");
    if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    isArriving = takesFocus = true;
    const dropped = Object.keys(route).filter((field) => !/^(heat|open|sort)\b/.test(field));
    go(Object.fromEntries([...dropped.map((field) => [field, null]), ...new URLSearchParams(link.hash.slice(1))]));
  });
}

/**
 * A view marks what must stay in the window, whatever opens below it, with the class "keep-in-sight".
 * @param {HTMLElement} view
 * @param {boolean} isAboutIt Whether the panel has just opened on something in that part.
 */
export function land(view, isAboutIt) {
  const part = view.querySelector(".keep-in-sight");
  if (isArriving || isAboutIt) part?.scrollIntoView({ block: "nearest" });
  /** @type {HTMLElement} */
  const control = part?.querySelector('[tabindex="0"]') ?? view;
  if (takesFocus) control.focus({ preventScroll: true });
  isArriving = takesFocus = false;
}
