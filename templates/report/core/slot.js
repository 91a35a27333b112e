// A place on the page that shows one view at a time.

import { card, notice } from "./cards.js";
import { fill, h } from "./dom.js";
import { remember } from "./route.js";

/** @import { RouteChanges } from "./route.js" */

/**
 * @typedef {() => void | Promise<void>} Update
 * @typedef {(changes: RouteChanges) => void} Remember Puts in the URL what the view shows already.
 */
/**
 * @typedef {object} View
 * @property {string} [title] Of its tab, if it has one.
 * @property {() => boolean} [applies] Whether this run has anything for it.
 * @property {() => number} [count] Stands beside the title.
 * @property {() => unknown} [key] When this changes, the view is rendered again.
 * @property {(box: HTMLElement, remember: Remember) => void | Promise<Update | void>} render Can give a function to
 *   call on any other change of route.
 */

export class Slot {
  /** @type {View | null} */
  view = null;
  /** @type {unknown} */
  key;
  /** @type {Update | void} */
  #update = undefined;

  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
  }

  /**
   * The slot keeps its height while the new view is built, so that the page does not jump.
   * @param {View | null} view
   */
  async show(view) {
    const key = view?.key?.();
    if (view === this.view && key === this.key) return this.#update?.();
    [this.view, this.key, this.#update] = [view, key, undefined];
    this.element.style.minHeight = view ? `${this.element.offsetHeight}px` : "";
    const box = h("div.stack-of-cards");
    fill(this.element, box).hidden = !view;
    try {
      this.#update = await view?.render(box, (changes) => {
        remember(changes);
        this.key = view.key?.();
      });
    } catch (error) {
      fill(box, card(null, notice(`This part of the report failed: ${error}`)));
      reportError(error);
    }
    this.element.style.minHeight = "";
  }
}
