// Numbered, coloured, searchable text. Lines are built a chunk at a time as they scroll into view.

import { fill, h, styled, targetWithin } from "./dom.js";
import { replaceOnClick } from "./focus.js";
import { formatNumber } from "./format.js";
import { withMatches } from "./matches.js";
import { colouredLine } from "./syntax.js";

export const LONGEST_LINE = 2000;
const LINE_HEIGHT = 18;
const CHUNK_LINES = 100;
const MOST_LINES_AT_ONCE = 4000; // up to here the browser's own search and "select all" see every line

export class CodeView {
  element = h("div.code-scroll", { tabindex: 0, role: "region", "aria-label": "Text" });
  lines;
  #language;
  #chunks;
  #observer;
  #needle = "";
  /** @type {Set<number>} */
  #built = new Set();
  /** @type {Set<number>} */
  #marked = new Set();

  /**
   * @param {string} text
   * @param {string} language
   * @param {(line: number) => void} onLineClick
   */
  constructor(text, language, onLineClick) {
    const lines = (this.lines = text.split("\n"));
    this.#language = language;
    this.#chunks = Array.from({ length: Math.ceil(lines.length / CHUNK_LINES) }, (_, chunk) => {
      const height = Math.min(CHUNK_LINES, lines.length - chunk * CHUNK_LINES) * LINE_HEIGHT;
      return styled(h("div", { "data-chunk": chunk }), { minHeight: `${height}px` });
    });
    this.#observer = new IntersectionObserver((entries) => this.#buildSeen(entries), {
      root: this.element,
      rootMargin: "600px",
    });
    const atOnce = lines.length <= MOST_LINES_AT_ONCE ? this.#chunks.length : 3;
    this.#chunks.forEach((box, chunk) => (chunk < atOnce ? this.#build(chunk) : this.#observer.observe(box)));
    this.element.append(h("div.code-lines", this.#chunks));
    this.element.style.setProperty("--digits", `${String(lines.length).length}`);
    this.element.addEventListener("click", (event) => {
      const line = targetWithin(event, ".line");
      if (line && getSelection()?.isCollapsed) onLineClick(Number(line.dataset.line));
    });
  }

  /**
   * Marks lines, and scrolls the text, but not the page, to the first.
   * @param {number[]} numbers
   */
  mark(numbers) {
    this.#marked = new Set(numbers);
    for (const line of this.element.querySelectorAll(".line")) {
      line.classList.toggle("marked", this.#marked.has(Number(line.getAttribute("data-line"))));
    }
    const first = numbers.reduce((least, number) => Math.min(least, number), Infinity) - 1;
    if (!(first in this.lines)) return;
    const chunk = Math.floor(first / CHUNK_LINES);
    if (!this.#built.has(chunk)) this.#build(chunk);
    scrollToShow(this.element, /** @type {HTMLElement} */ (this.#chunks[chunk].children[first % CHUNK_LINES]));
  }

  /**
   * Marks a line, and brings it, or the match on it, into the window.
   * @param {number} number
   */
  reveal(number) {
    this.mark([number]);
    const line = this.element.querySelector(".marked");
    (line?.querySelector("mark") ?? line)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** @param {number} number */
  scrollToLine(number) {
    this.element.scrollTop = (number - 1) * LINE_HEIGHT;
  }

  /**
   * Marks `needle` wherever it stands, and gives the numbers of those lines.
   * @param {string} needle In lower case.
   */
  search(needle) {
    this.#needle = needle;
    const near = Math.floor(this.element.scrollTop / LINE_HEIGHT / CHUNK_LINES);
    for (const chunk of [...this.#built]) {
      if (Math.abs(chunk - near) <= 2) this.#build(chunk);
      else this.#discard(chunk);
    }
    return needle ? this.lines.flatMap((line, index) => (line.toLowerCase().includes(needle) ? [index + 1] : [])) : [];
  }

  /** @param {IntersectionObserverEntry[]} entries */
  #buildSeen(entries) {
    for (const { isIntersecting, target } of entries) {
      const chunk = Number(target.getAttribute("data-chunk"));
      if (isIntersecting && !this.#built.has(chunk)) this.#build(chunk);
    }
  }

  /** @param {number} chunk */
  #build(chunk) {
    const first = chunk * CHUNK_LINES;
    const lines = this.lines.slice(first, first + CHUNK_LINES).map((text, at) => {
      const number = first + at + 1;
      const content = lineContent(text, this.#language, this.#needle);
      return h(this.#marked.has(number) ? "div.line.marked" : "div.line", { "data-line": number }, content);
    });
    fill(this.#chunks[chunk], lines);
    this.#built.add(chunk);
  }

  /** @param {number} chunk */
  #discard(chunk) {
    this.#built.delete(chunk);
    // Observing it anew reports it again if it is in sight.
    this.#observer.unobserve(fill(this.#chunks[chunk]));
    this.#observer.observe(this.#chunks[chunk]);
  }
}

/**
 * @param {HTMLElement} scroller
 * @param {HTMLElement} line
 */
export function scrollToShow(scroller, { offsetTop: top }) {
  const seen = top >= scroller.scrollTop && top + 2 * LINE_HEIGHT <= scroller.scrollTop + scroller.clientHeight;
  if (!seen) scroller.scrollTop = top - scroller.clientHeight / 3;
}

/**
 * @param {string} text
 * @param {string} language
 * @param {string} needle
 */
function lineContent(text, language, needle) {
  const found = needle ? text.toLowerCase().indexOf(needle) : -1;
  /** @param {string} part */
  const coloured = (part) => (found < 0 ? colouredLine(part, language) : withMatches(part, needle));
  if (text.length <= LONGEST_LINE) return coloured(text);
  const start = found > LONGEST_LINE - 200 ? found - 60 : 0;
  const button = h("button.inline", `Show all ${formatNumber(text.length)} characters`);
  replaceOnClick(button, () => button.parentElement?.replaceChildren(h("span.long", text)));
  return [button, start > 0 && "…", coloured(text.slice(start, start + LONGEST_LINE)), "…"];
}
