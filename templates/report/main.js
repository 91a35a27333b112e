// Starts the page, and keeps it in step with the URL.

import { pageElement } from "./core/dom.js";
import { focusedControl, restoreFocus } from "./core/focus.js";
import { land, listenForShow } from "./core/landing.js";
import { loadRank, loggedOutsideCompiles } from "./core/rank.js";
import { followRoute, remember, routeSelects, routeSelectsEvent } from "./core/route.js";
import { loadRun, run } from "./core/run.js";
import { Slot } from "./core/slot.js";
import { tablesFollowRoute } from "./core/table.js";
import { hideTooltip } from "./core/tooltip.js";
import { focusSearchBox, mountMasthead, showRouteQuery } from "./views/masthead.js";
import { routeView, showViewTabs } from "./views/navigation.js";
import { eventPanel } from "./views/panel/event.js";
import { closePanel } from "./views/panel/header.js";
import { panel } from "./views/panel/panel.js";

const LEAST_PANEL_IN_SIGHT = 260;

const viewSlot = new Slot(pageElement("view"));
const panelSlot = new Slot(pageElement("detail"));
let showing = Promise.resolve();
/**
 * Gets the focus back when the panel closes.
 * @type {HTMLElement | null}
 */
let panelOpener = null;

/** One change at a time, in order; the body is `aria-busy` until the last is on the screen. */
function queueRoute() {
  document.body.ariaBusy = "true";
  const turn = (showing = showing.then(showRoute).catch(reportError));
  turn.then(() => {
    if (turn === showing) document.body.ariaBusy = "false";
  });
}

async function showRoute() {
  const focused = focusedControl();
  const view = routeView();
  const selects = routeSelects();
  const panelWas = panelSlot.key;
  if (selects && !panelSlot.element.contains(focused)) panelOpener = focused;
  hideTooltip();
  showViewTabs(view);
  showRouteQuery();
  document.body.classList.toggle("has-detail", selects);
  // The panel scrolls to what it marks, so what stands above it must have its height by then.
  await viewSlot.show(view);
  await panelSlot.show(selects ? (routeSelectsEvent() ? eventPanel : panel) : null);
  tablesFollowRoute();
  restoreFocus(focused, selects ? panelSlot.element : panelOpener, viewSlot.element);
  const { top, height } = panelSlot.element.getBoundingClientRect();
  const below = top + Math.min(height, LEAST_PANEL_IN_SIGHT) - innerHeight;
  if (selects && panelWas !== panelSlot.key && below > 0) scrollBy(0, below);
  land(viewSlot.element, routeSelectsEvent() && panelWas !== panelSlot.key);
}

/** @param {KeyboardEvent} event */
function onShortcut(event) {
  const { target, key } = event;
  const textBox = target instanceof HTMLInputElement && target.type === "search" ? target : null;
  // The first Esc in a text box empties it.
  if (key === "Escape" && panelSlot.view && !textBox?.value) closePanel();
  if (key === "/" && !textBox) {
    event.preventDefault();
    focusSearchBox();
  }
}

/** An export log has nothing but what it logged outside any compile. */
async function openOnOutsideIfBare() {
  const bare = !run.graphs.length && run.ranks.every((rank) => !rank.compiles);
  if (!location.hash && bare && loggedOutsideCompiles(await loadRank(run.firstRank))) {
    remember({ view: run.eventCount ? "breaks" : null, compile: "outside" });
  }
}

async function start() {
  document.body.ariaBusy = "true";
  await loadRun();
  mountMasthead();
  await openOnOutsideIfBare();
  addEventListener("keydown", onShortcut);
  listenForShow();
  followRoute(queueRoute);
}

start();
