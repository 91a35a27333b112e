// Building elements. Trace text only ever becomes text nodes and attribute values.

/** `h("a.quiet", { href }, "text", child)`. The attributes are optional; null and false children are skipped. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.filter(Boolean).join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && (value !== false || name.startsWith("aria-"))) element.setAttribute(name, value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

const joined = (items, separator) => items.filter(Boolean).flatMap((item, at) => (at ? [separator, item] : [item]));

const notice = (text, command) => h("div.notice", h("p", text), command && h("code", command));

function card(title, ...children) {
  return h("section.card", title && h("h2", title), children);
}

/** A definition list of the pairs that have a value. */
function factList(pairs) {
  const known = pairs.filter(([, value]) => value != null && value !== false && value !== "");
  return h(
    "dl.facts",
    known.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

/** Buttons of which one is pressed. `options` maps values to titles. */
function segmented(label, options, chosen, onChoose) {
  const buttons = Object.entries(options).map(([value, title]) =>
    h("button", { value, onclick: () => (group.press(value), onChoose(value)) }, title),
  );
  const group = h("div.segmented", { role: "group", "aria-label": label }, buttons);
  group.press = (value) => buttons.forEach((button) => button.setAttribute("aria-pressed", button.value === value));
  group.press(chosen);
  return group;
}

/** `options` is a list of [value, title]. */
function chooser(label, options, chosen, onChoose) {
  const select = h("select", { "aria-label": label, onchange: () => onChoose(select.value) });
  fill(
    select,
    options.map(([value, title]) => h("option", { value }, title)),
  ).value = chosen;
  return select;
}

function checkbox(title, checked, onToggle) {
  const onchange = (event) => onToggle(event.target.checked);
  return h("label.check", h("input", { type: "checkbox", checked, onchange }), title);
}

/** A <details> whose content is built when it first opens. */
function disclosure(summary, build) {
  const ontoggle = () => details.children.length === 1 && details.append(h("div", build()));
  const details = h("details", { ontoggle }, h("summary", summary));
  return details;
}

/** Appends `items` to `parent` a page at a time, and returns the button that asks for more. */
function paged(parent, items, build, size = 200) {
  let shown = 0;
  const showMore = () => {
    parent.append(...items.slice(shown, (shown += size)).flatMap(build));
    button.textContent = `Show more (${formatNumber(items.length - shown)} left)`;
    button.hidden = shown >= items.length;
  };
  const button = h("button.more", { onclick: showMore });
  showMore();
  return button;
}

/** `text` with each occurrence of `needle`, which is in lower case, marked. */
function withMatches(text, needle) {
  if (!needle) return [text];
  return text.split(literalPattern(needle, "(", ")")).map((part, at) => (at % 2 ? h("mark", part) : part));
}

function literalPattern(text, before = "", after = "") {
  return new RegExp(before + text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") + after, "gi");
}

function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** The first index below `length` for which `passed(index)` holds; it must hold for all later ones too. */
function firstIndex(length, passed) {
  let low = 0;
  while (low < length) {
    const middle = (low + length) >>> 1;
    if (passed(middle)) length = middle;
    else low = middle + 1;
  }
  return low;
}

const tooltip = {
  element: h("div.tooltip", { role: "tooltip", hidden: true }),
  show({ clientX, clientY }, ...children) {
    const box = fill(this.element, children);
    box.hidden = false;
    const below = clientY + 18 + box.offsetHeight < innerHeight;
    box.style.left = `${clamp(clientX + 12, 0, innerWidth - box.offsetWidth - 20)}px`;
    box.style.top = `${below ? clientY + 18 : clientY - box.offsetHeight - 10}px`;
  },
  hide() {
    this.element.hidden = true;
  },
};
