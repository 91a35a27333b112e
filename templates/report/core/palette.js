// The page's colours, as a canvas needs them.

import { h, styled } from "./dom.js";

const NAMES = /** @type {const} */ ([
  "surface",
  "border",
  "text",
  "muted",
  "accent",
  "error",
  "warning",
  "in-graphs",
  "between",
  "compiling",
  "loading",
  "optimizer",
  "waiting",
  "gc",
  "span",
  "hatching",
  "stalled",
]);

/** @typedef {(typeof NAMES)[number]} ColourName */
/** @typedef {Record<ColourName, string> & { series: string[], font: string, smallFont: string }} Palette */

export const SERIES_COUNT = 8;

/** @type {Palette | null} */
let known = null;

export const palette = () => (known ??= readPalette());

export function forgetPalette() {
  known = null;
}

/** @returns {Palette} */
function readPalette() {
  const probe = document.body.appendChild(h("span"));
  /** @param {string} name */
  const resolve = (name) => getComputedStyle(styled(probe, { color: `var(--${name})` })).color;
  const colours = /** @type {Record<ColourName, string>} */ (
    Object.fromEntries(NAMES.map((name) => [name, resolve(name)]))
  );
  const series = Array.from({ length: SERIES_COUNT }, (_, number) => resolve(`series-${number}`));
  const [font, smallFont] = [11, 10].map((size) => `${size}px ${getComputedStyle(probe).fontFamily}`);
  probe.remove();
  return { ...colours, series, font, smallFont };
}
