// Marking what a search has found.

import { h } from "./dom.js";

/**
 * Finds `text` as it is, in any case, and captures it.
 * @param {string} text
 */
export const literalPattern = (text) => new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "gi");

/** @type {(text: string, needle: string) => (string | HTMLElement)[]} */
export const withMatches = (text, needle) =>
  text.split(literalPattern(needle)).map((part, at) => (at % 2 ? h("mark", part) : part));

/**
 * The first match, with what stands round it on its line.
 * @param {string} text
 * @param {string} needle
 */
export function roundFirstMatch(text, needle) {
  const at = Math.max(0, text.search(literalPattern(needle)));
  const start = Math.max(at - 50, text.lastIndexOf("\n", at) + 1);
  const [line] = text.slice(start, at + needle.length + 120).split("\n");
  return line.trim();
}

/** @type {(text: string, needle: string) => (string | HTMLElement)[]} */
export const excerpt = (text, needle) => withMatches(roundFirstMatch(text, needle), needle);
