// The boxes and lists that views are made of.

import { h } from "./dom.js";

/** @import { Child, Children } from "./dom.js" */

/** @type {(title: string | null, ...children: Children) => HTMLElement} */
export const card = (title, ...children) => h("section.card", title && h("h2", title), children);

/** @type {(text: string, command?: string) => HTMLElement} */
export const notice = (text, command) => h("div.notice", h("p", text), command && h("code", command));

/**
 * A definition list of the facts that have a value.
 * @param {Record<string, Child>} facts
 */
export function factList(facts) {
  const known = Object.entries(facts).filter(([, value]) => value != null && value !== false && value !== "");
  return h(
    "dl.facts",
    known.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}
