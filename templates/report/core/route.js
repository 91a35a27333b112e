// The URL holds the view: #rank=0&graph=graph_3&dump=output_code. Views read `route` and change it with `go`.

let route = {};

/**
 * The page's views, by id: { title, applies(), key(), render(box) }. `render` runs again when `key()` changes, and
 * can return a function to call on any other change of route.
 */
const views = Object.create(null);

/** More tabs for a graph: { id, title, applies(graph), render(box, { rank, graph }) }. */
const graphTabs = [];

const NO_SELECTION = { graph: null, compile: null, at: null, line: null, find: null };

function hashWith(changes) {
  const entries = Object.entries({ ...route, ...changes }).filter(([, value]) => value != null);
  return `#${new URLSearchParams(entries)}`;
}

function readRoute() {
  route = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function go(changes) {
  if (hashWith(changes) !== hashWith({})) history.pushState(null, "", hashWith(changes));
  showRoute();
}

/** Notes a change that is on the screen already, and that deserves no step in the history. */
function remember(changes) {
  history.replaceState(null, "", hashWith(changes));
  readRoute();
}

/** A link to the current route with `changes`. */
function routeLink(selector, changes, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  };
  return h(selector, { href: hashWith(changes), onclick }, children);
}

const graphRoute = (rank, name) => ({ ...NO_SELECTION, rank, graph: name });
const compileRoute = (rank, index) => ({ ...NO_SELECTION, rank, compile: index, dump: null });
const stepRoute = (rank, step) => ({ ...NO_SELECTION, view: "timeline", rank, step, from: null, to: null });

function routeNumber(name) {
  const number = Number.parseFloat(route[name]);
  return Number.isFinite(number) ? number : null;
}

/** The finding that the report opens on: the first about the run itself, as against its compiles. */
const openingSpot = () => run.spots.find(({ atRunTime }) => atRunTime);

function routeRank() {
  if (run.rankEntry.has(routeNumber("rank"))) return routeNumber("rank");
  return route.graph == null && route.compile == null && openingSpot() ? openingSpot().rank : run.firstRank;
}

/** A menu of the ranks, where there are several. */
function rankChooser(chosen, onChoose = (rank) => go({ ...NO_SELECTION, rank }), first = []) {
  const options = [...first, ...run.ranks.map(({ number }) => [number, `Rank ${number}`])];
  return run.ranks.length > 1 && chooser("Rank", options, chosen, onChoose);
}
