// A box that finds text and steps through the matches.

import { debounced, searchInput, signButton } from "./controls.js";
import { h } from "./dom.js";
import { formatCount } from "./format.js";

/**
 * @template Match
 * @param {object} options
 * @param {string} options.label
 * @param {string} [options.placeholder]
 * @param {string} [options.noun] What a match is counted as.
 * @param {(needle: string) => Match[]} options.search Gets lower case, and "" when the box is emptied.
 * @param {(match: Match | undefined, text: string) => void} options.show
 */
export function finder({ label, placeholder, noun, search, show }) {
  const input = searchInput(label, placeholder);
  const status = h("span.muted", { role: "status" });
  const arrows = h(
    "span.segmented",
    { hidden: true },
    signButton("Previous match", "↑", () => move(-1)),
    signButton("Next match", "↓", () => move(1)),
  );
  /** @type {Match[]} */
  let found = [];
  let current = 0;
  let searched = "";

  /** @param {number} by */
  function move(by) {
    current = (current + by + found.length) % found.length || 0;
    const total = noun ? formatCount(found.length, noun) : found.length;
    status.textContent = found.length ? `${current + 1} of ${total}` : searched && "No match";
    arrows.hidden = found.length < 2;
    show(found[current], searched);
  }

  /** @param {Match | null} [start] The match to begin with, if it is one. */
  function searchIfChanged(start) {
    if (input.value === searched) return;
    searched = input.value;
    found = search(searched.toLowerCase());
    current = Math.max(
      found.findIndex((match) => match === start),
      0,
    );
    move(0);
  }

  input.addEventListener("input", debounced(searchIfChanged, 120));
  input.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    if (input.value === searched) move(event.shiftKey ? -1 : 1);
    else searchIfChanged();
  });

  /** @type {(text: string, start: Match | null) => void} */
  function find(text, start) {
    input.value = text;
    searchIfChanged(start);
  }

  return { elements: [input, arrows, status], find };
}
