// Starts the page, and keeps it in step with the URL. This file comes last.

const VIEW_ORDER = ["timeline", "steps", "graphs", "compiles", "breaks", "source", "compare", "run"];
const applies = (id) => id in views && (views[id].applies?.() ?? true);

/** A place on the page that shows one view at a time. */
class Slot {
  constructor(id) {
    this.element = document.getElementById(id);
  }

  /** The slot keeps its height while the new view is built, so that the page does not jump. */
  async show(view) {
    const key = view?.key?.();
    if (view === this.view && key === this.key) return this.update?.();
    Object.assign(this, { view, key, update: null });
    this.element.style.minHeight = view ? `${this.element.offsetHeight}px` : "";
    const box = h("div.stack-of-cards");
    fill(this.element, box).hidden = !view;
    try {
      const update = await view?.render(box);
      this.update = typeof update === "function" ? update : null;
    } catch (error) {
      fill(box, card(null, notice(`This part of the report failed: ${error}`)));
      reportError(error);
    }
    this.element.style.minHeight = "";
  }

  /** Takes the route as it is now for what the slot shows. */
  adopt() {
    this.key = this.view?.key?.();
  }
}

const viewSlot = new Slot("view");
const detailSlot = new Slot("detail");
let showing = Promise.resolve();

/** One change at a time, in order; the body is `aria-busy` until the last is on the screen. */
function showRoute() {
  readRoute();
  document.body.ariaBusy = "true";
  const turn = (showing = showing.then(applyRoute).catch(reportError));
  turn.then(() => turn === showing && (document.body.ariaBusy = "false"));
}

function rememberInPanel(changes) {
  remember(changes);
  detailSlot.adopt();
}

async function applyRoute() {
  const focused = focusName(document.activeElement);
  const id = [
    route.view,
    "timeline",
    run.ranks.some((rank) => rank.compiles) || !run.graphs.length ? "compiles" : "graphs",
  ].find(applies);
  const selects = route.graph != null || route.compile != null;
  const panelWas = detailSlot.key;
  tooltip.hide();
  showTabs(id);
  document.body.classList.toggle("has-detail", selects);
  if (document.activeElement !== searchBox) searchBox.value = id === "search" ? route.q : "";
  await Promise.all([viewSlot.show(views[id]), detailSlot.show(selects ? detailPanel : null)]);
  if (focused && document.activeElement === document.body) {
    [...document.querySelectorAll("[data-focus], select")]
      .find((each) => focusName(each) === focused)
      ?.focus({ preventScroll: true });
  }
  const hidden = detailSlot.element.getBoundingClientRect().top + 260 - innerHeight;
  if (selects && panelWas !== detailSlot.key && hidden > 0) scrollBy(0, hidden);
}

const focusName = (element) => element.dataset.focus ?? element.ariaLabel;

function showTabs(current) {
  const tab = (id) => {
    const count = views[id].count?.();
    const changes = ["compare", "run"].includes(id) ? { view: id, ...NO_SELECTION } : { view: id };
    const link = routeLink(
      "a",
      { ...changes, q: null },
      views[id].title,
      count > 0 && h("span.badge", formatNumber(count)),
    );
    link.dataset.focus = `view ${id}`;
    link.ariaCurrent = id === current ? "page" : null;
    return link;
  };
  fill(document.getElementById("views"), VIEW_ORDER.filter(applies).map(tab));
}

const searchBox = h("input", {
  type: "search",
  placeholder: "Search names, reasons and dumps",
  "aria-label": "Search the report",
  title: "Press / to search",
});

function search() {
  const query = searchBox.value.trim();
  const changes = query ? { ...NO_SELECTION, view: "search", q: query } : { view: null, q: null };
  if (route.view === "search") (remember(changes), showRoute());
  else if (query) go(changes);
}

function toggleTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  themeChanged();
}

function onKey(event) {
  if (event.target.closest("input, select")) return;
  if (event.key === "Escape" && detailSlot.view) go({ ...NO_SELECTION, dump: null });
  if (event.key === "/") (event.preventDefault(), searchBox.select());
}

async function start() {
  document.body.ariaBusy = "true";
  run = await readJson("run");
  run.rankEntry = new Map(run.ranks.map((entry) => [entry.number, entry]));
  searchBox.addEventListener("input", debounced(search, 250));
  const theme = h(
    "button.quiet",
    { "aria-label": "Switch between light and dark", title: "Light or dark", onclick: toggleTheme },
    "◐",
  );
  fill(document.getElementById("tools"), searchBox, theme);
  document.body.append(tooltip.element);
  readRoute();
  // An export log has nothing but what it logged outside any compile.
  const bare = !run.graphs.length && run.ranks.every((rank) => !rank.compiles);
  if (!location.hash && bare && hasOutside(await loadRank(run.firstRank)))
    remember({ view: run.eventCount ? "breaks" : null, compile: "outside" });
  addEventListener("popstate", showRoute);
  addEventListener("keydown", onKey);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", themeChanged);
  showRoute();
}

start();
