// Buttons, menus, check boxes and parts that open.

import { append, h } from "./dom.js";
import { formatNumber } from "./format.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{ value: string | number, title: string }} Option */

/**
 * A button that shows only a sign.
 * @type {(label: string, sign: string, onclick: () => void) => HTMLButtonElement}
 */
export const signButton = (label, sign, onclick) => h("button", { "aria-label": label, title: label, onclick }, sign);

/**
 * Buttons of which one is pressed.
 * @template {string} V
 * @param {string} label
 * @param {Partial<Record<V, string>>} titles
 * @param {NoInfer<V>} chosen
 * @param {(value: V) => void} onChoose
 */
export function segmented(label, titles, chosen, onChoose) {
  const buttons = /** @type {V[]} */ (Object.keys(titles)).map((value) => {
    const onclick = () => {
      press(value);
      onChoose(value);
    };
    return h("button", { value, "data-focus": `${label} ${value}`, onclick }, titles[value]);
  });

  /** @param {V} value */
  function press(value) {
    for (const button of buttons) button.setAttribute("aria-pressed", String(button.value === value));
  }

  press(chosen);
  return { element: h("div.segmented", { role: "group", "aria-label": label }, buttons), press };
}

/**
 * @param {string} label
 * @param {Option[]} options
 * @param {string | number} chosen
 * @param {(value: string) => void} onChoose
 */
export function menu(label, options, chosen, onChoose) {
  const select = h(
    "select",
    { "aria-label": label },
    options.map(({ value, title }) => h("option", { value }, title)),
  );
  select.value = String(chosen);
  select.addEventListener("change", () => onChoose(select.value));
  return select;
}

/**
 * @param {string} title
 * @param {boolean} checked
 * @param {(checked: boolean) => void} onToggle
 */
export function checkbox(title, checked, onToggle) {
  const input = h("input", { type: "checkbox", checked, "data-focus": title });
  input.addEventListener("change", () => onToggle(input.checked));
  return h("label.check", input, title);
}

/** @type {(label: string, placeholder?: string) => HTMLInputElement} */
export const searchInput = (label, placeholder = label) =>
  h("input", { type: "search", placeholder, "aria-label": label });

/**
 * A <details> whose content is built when it first opens.
 * @param {Child} summary
 * @param {() => Child} build
 */
export function disclosure(summary, build) {
  const details = h("details", h("summary", summary));
  details.addEventListener("toggle", () => details.append(h("div", build())), { once: true });
  return details;
}

/**
 * Appends `items` to `parent` a page at a time, and returns the button that asks for more.
 * @template T
 * @param {Element} parent
 * @param {T[]} items
 * @param {(item: T) => Child} build
 */
export function paged(parent, items, build, size = 200) {
  const button = h("button.more", { onclick: showMore });
  let shown = 0;

  function showMore() {
    append(parent, items.slice(shown, (shown += size)).map(build));
    button.textContent = `Show more (${formatNumber(items.length - shown)} left)`;
    button.hidden = shown >= items.length;
  }

  showMore();
  return button;
}

/**
 * @param {() => void} action
 * @param {number} milliseconds
 */
export function debounced(action, milliseconds) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}
