// The search box and the switch between light and dark.

import { repaintInNewTheme } from "../core/canvas.js";
import { debounced, searchInput } from "../core/controls.js";
import { fill, h, pageElement } from "../core/dom.js";
import { onKeys } from "../core/gestures.js";
import { NO_SELECTION, go, route } from "../core/route.js";

const searchBox = searchInput("Search the report", "Search names, reasons and dumps");
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

export function mountMasthead() {
  searchBox.title = "Press / to search";
  searchBox.addEventListener("input", debounced(search, 250));
  onKeys(searchBox, { "Enter ArrowDown": focusFirstResult });
  prefersDark.addEventListener("change", repaintInNewTheme);
  const attributes = { "aria-label": "Switch between light and dark", title: "Light or dark", onclick: toggleTheme };
  fill(pageElement("tools"), searchBox, h("button.quiet", attributes, "◐"));
}

export function focusSearchBox() {
  searchBox.focus();
  searchBox.select();
}

/** Unless the user is typing another. */
export function showRouteQuery() {
  if (document.activeElement !== searchBox) searchBox.value = (route.view === "search" && route.q) || "";
}

function search() {
  const query = searchBox.value.trim();
  // One search is one step in the history, however often it is reworded.
  const replace = route.view === "search";
  if (query) go({ ...NO_SELECTION, view: "search", q: query }, { replace });
  else if (replace) go({ view: null, q: null }, { replace });
}

function focusFirstResult() {
  const first = document.querySelector("a.result");
  if (searchBox.value.trim() !== route.q) search();
  else if (first instanceof HTMLElement) first.focus();
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : prefersDark.matches;
  dataset.theme = dark ? "light" : "dark";
  repaintInNewTheme();
}
