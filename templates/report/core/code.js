// Numbered, coloured, searchable text. Lines are built a chunk at a time as they scroll into view.

const LINE_HEIGHT = 18;
const CHUNK_LINES = 100;
const MOST_LINES_AT_ONCE = 4000; // up to here the browser's own search and "select all" see every line
const LONGEST_LINE = 2000;

/** Returns { element, highlight(lineNumbers), find(text), scrollToLine(number) }. `tools` stand at the end of the toolbar. */
function codeView(text, { language = "text", onLineClick, toolbar = true, tools } = {}) {
  const lines = text.split("\n");
  const scroller = h("div.code-scroll", { tabindex: 0, role: "region", "aria-label": "Text" });
  const built = new Set();
  let marked = new Set();
  let needle = "";

  function buildLine(index) {
    const line = h(marked.has(index + 1) ? "div.line.marked" : "div.line", { "data-line": index + 1 });
    return fill(line, lineContent(lines[index], language, needle));
  }

  function build(number) {
    const first = number * CHUNK_LINES;
    fill(
      chunks[number],
      lines.slice(first, first + CHUNK_LINES).map((_, at) => buildLine(first + at)),
    );
    built.add(number);
  }

  const ensureBuilt = (number) => built.has(number) || build(number);
  const observer = new IntersectionObserver(
    (entries) => entries.forEach((entry) => entry.isIntersecting && ensureBuilt(chunks.indexOf(entry.target))),
    { root: scroller, rootMargin: "600px" },
  );
  const chunks = Array.from({ length: Math.ceil(lines.length / CHUNK_LINES) }, (_, number) => {
    const height = Math.min(CHUNK_LINES, lines.length - number * CHUNK_LINES) * LINE_HEIGHT;
    return styled(h("div"), { minHeight: `${height}px` });
  });
  const atOnce = lines.length <= MOST_LINES_AT_ONCE ? chunks.length : 3;
  chunks.forEach((chunk, number) => (number < atOnce ? build(number) : observer.observe(chunk)));
  scroller.append(h("div.code-lines", chunks));
  scroller.style.setProperty("--digits", String(lines.length).length);

  function highlight(numbers) {
    marked = new Set(numbers);
    for (const line of scroller.querySelectorAll(".line"))
      line.classList.toggle("marked", marked.has(+line.dataset.line));
    const first = numbers.reduce((least, number) => Math.min(least, number), Infinity) - 1;
    if (!(first in lines)) return;
    const chunk = Math.floor(first / CHUNK_LINES);
    ensureBuilt(chunk);
    const top = chunks[chunk].children[first % CHUNK_LINES].offsetTop;
    const seen = top >= scroller.scrollTop && top + 2 * LINE_HEIGHT <= scroller.scrollTop + scroller.clientHeight;
    if (!seen) scroller.scrollTop = top - scroller.clientHeight / 3;
  }

  function setNeedle(value) {
    needle = value.toLowerCase();
    const near = Math.floor(scroller.scrollTop / LINE_HEIGHT / CHUNK_LINES);
    for (const number of [...built]) {
      if (Math.abs(number - near) <= 2) build(number);
      else {
        built.delete(number);
        observer.unobserve(fill(chunks[number]));
        observer.observe(chunks[number]);
      }
    }
    return needle ? lines.flatMap((line, index) => (line.toLowerCase().includes(needle) ? [index + 1] : [])) : [];
  }

  const scrollToLine = (number) => (scroller.scrollTop = (number - 1) * LINE_HEIGHT);

  if (onLineClick) {
    scroller.addEventListener("click", ({ target }) => {
      const line = target.closest(".line");
      if (line && getSelection().isCollapsed) onLineClick(Number(line.dataset.line));
    });
  }
  const finder = toolbar && codeFinder(setNeedle, highlight);
  const wrap = checkbox("Wrap", false, (on) => scroller.classList.toggle("wrap", on));
  const bar = toolbar && h("div.toolbar", finder.elements, h("span.spacer"), wrap, tools);
  return { element: h("div.code", bar, scroller), highlight, find: finder.find, scrollToLine };
}

function lineContent(text, language, needle) {
  const found = needle ? text.toLowerCase().indexOf(needle) : -1;
  const coloured = (part) => (found < 0 ? colouredLine(part, language) : withMatches(part, needle));
  if (text.length <= LONGEST_LINE) return coloured(text);
  const start = found > LONGEST_LINE - 200 ? found - 60 : 0;
  const onclick = ({ target }) => fill(target.parentNode, h("span.long", text));
  const button = h("button.inline", { onclick }, `Show all ${formatNumber(text.length)} characters`);
  return [button, start > 0 && "…", coloured(text.slice(start, start + LONGEST_LINE)), "…"];
}

function codeFinder(setNeedle, highlight) {
  let found = [];
  let current = 0;
  const status = h("span.muted", { role: "status" });
  const input = h("input", { type: "search", placeholder: "Find in this text", "aria-label": "Find in this text" });

  function move(by) {
    current = (current + by + found.length) % found.length || 0;
    status.textContent = found.length
      ? `${current + 1} of ${formatCount(found.length, "line")}`
      : input.value && "No match";
    arrows.hidden = found.length < 2;
    highlight(found.slice(current, current + 1));
  }

  function find(text) {
    if (input.value !== text) input.value = text;
    found = setNeedle(text);
    current = 0;
    move(0);
  }

  const arrow = (label, sign, by) => h("button", { "aria-label": label, onclick: () => move(by) }, sign);
  const arrows = h("span.segmented", { hidden: true }, arrow("Previous match", "↑", -1), arrow("Next match", "↓", 1));
  input.addEventListener("input", debounced(() => find(input.value), 120));
  input.addEventListener("keydown", (event) => event.key === "Enter" && move(event.shiftKey ? -1 : 1));
  return { elements: [input, arrows, status], find };
}
