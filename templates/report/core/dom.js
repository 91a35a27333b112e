// Building elements. Trace text only ever becomes text nodes and attribute values.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Children} Child */
/** @typedef {Child[]} Children */

/**
 * @typedef {"checked" | "colspan" | "disabled" | "download" | "hidden" | "href" | "placeholder" | "rel" | "role"
 *   | "scope" | "tabindex" | "target" | "title" | "type" | "value" | `aria-${string}` | `data-${string}`} AttributeName
 * @typedef {{ [Name in AttributeName]?: string | number | boolean | null }} Values
 * @typedef {{ [Type in keyof HTMLElementEventMap as `on${Type}`]?: (event: HTMLElementEventMap[Type]) => void }} Listeners
 * @typedef {Values & Listeners} Attributes
 * @typedef {keyof HTMLElementTagNameMap} Tag
 */

/**
 * `h("a.quiet", { href, onclick }, "text", child)`. The attributes are optional; null and false children are skipped.
 * @template {Tag} T
 * @param {T | `${T}.${string}`} selector
 * @param {Attributes | Child} [first]
 * @param {Children} children
 * @returns {HTMLElementTagNameMap[T]}
 */
export function h(selector, first, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(/** @type {T} */ (tag));
  if (classes.length) element.className = classes.filter(Boolean).join(" ");
  if (!isAttributes(first)) return fill(element, first, children);
  for (const [name, value] of Object.entries(first)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value != null && (value !== false || name.startsWith("aria-"))) element.setAttribute(name, String(value));
  }
  return fill(element, children);
}

/**
 * @param {Attributes | Child} value
 * @returns {value is Attributes}
 */
function isAttributes(value) {
  return value?.constructor === Object;
}

/**
 * Replaces the children.
 * @template {Element} E
 * @param {E} element
 * @param {Children} children
 */
export function fill(element, ...children) {
  if (element.firstChild) element.replaceChildren();
  append(element, children);
  return element;
}

/**
 * @param {Element} element
 * @param {Child} child
 */
export function append(element, child) {
  if (Array.isArray(child)) for (const each of child) append(element, each);
  else if (child != null && child !== false) element.append(typeof child === "number" ? String(child) : child);
}

/**
 * The page's policy forbids style attributes, but not this.
 * @template {HTMLElement} E
 * @param {E} element
 * @param {Partial<CSSStyleDeclaration>} style
 */
export function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

/** @param {string} id Of an element in page.html. */
export function pageElement(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * The element at or round an event's target that matches.
 * @param {Event} event
 * @param {string} selector
 * @returns {HTMLElement | SVGElement | null}
 */
export const targetWithin = ({ target }, selector) => (target instanceof Element ? target.closest(selector) : null);
