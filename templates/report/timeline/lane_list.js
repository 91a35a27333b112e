// The lanes with their labels. Ranks that agree share a lane, which opens; only the lanes in sight are loaded.

import { LiveCanvas } from "../core/canvas.js";
import { fill, h } from "../core/dom.js";
import { capitalised, formatCount, formatRanges, formatRanks } from "../core/format.js";
import { clamp } from "../core/numbers.js";
import { remember, route, routeRank } from "../core/route.js";
import { isHeld, rankEntry, run } from "../core/run.js";
import { laneGeometry } from "./geometry.js";
import { laneHit } from "./lane_hit.js";
import { loadLane } from "./load_lane.js";
import { paintLane } from "./paint_lane.js";
import { Strip } from "./strip.js";

/**
 * @import { Viewport } from "./axis.js"
 * @import { Lane } from "./lane.js"
 * @import { Selected } from "./paint_track.js"
 */

/**
 * The lane of rank `number`. It can stand for a `group`, or be a `member` of the group above it.
 * @typedef {{ number: number, group?: number[], member?: boolean }} Row
 * @typedef {{ viewport: Viewport, selected: Selected, selectRank: (number: number) => void }} Owner
 */

export const MOST_OPEN_LANES = 8;
const KEYS_HINT =
  "Timeline. Arrows pan and change rank, plus and minus zoom, 0 shows all, N and P select an execution, " +
  "E and Shift+E another event, and F follows a wait.";

/**
 * The URL names a group by its first rank.
 * @param {number[]} group
 */
const isOpen = ([first]) => route.open?.split(",").includes(`${first}`) ?? false;

export class LaneList {
  /** @type {Row[]} */
  rows = [];
  /** @type {Map<number, Lane | null>} Null while a lane is on its way. */
  loaded = new Map();
  #owner;
  #groups;
  #labels = h("div.lane-labels");
  #height = laneGeometry().height;

  /**
   * @param {Owner} owner
   * @param {number[][]} groups
   */
  constructor(owner, groups) {
    this.#owner = owner;
    this.#groups = groups;
    const canvas = h("canvas.lanes", { tabindex: 0, role: "application", "aria-label": KEYS_HINT });
    this.canvas = new LiveCanvas(canvas, (context, width, height) => this.#draw(context, width, height));
    this.element = h("div.lane-list", { onscroll: () => this.canvas.redraw() }, this.#labels, canvas);
    this.element.style.setProperty("--lane", `${this.#height}px`);
  }

  /** Lays out the rows again; the route's rank always has one. */
  refresh() {
    const current = routeRank();
    const rows = this.#groups.flatMap((group) => this.#rowsOf(group, current));
    if (`${rows.map((row) => row.number)}` !== `${this.rows.map((row) => row.number)}`) {
      this.rows = rows;
      fill(
        this.#labels,
        rows.map((row) => (row.group ? this.#groupLabel(row.number, row.group) : this.#rankLabel(row))),
      );
      this.element.style.setProperty("--lanes", `${rows.length}`);
    }
    const at = this.#currentRow();
    [...this.#labels.children].forEach((label, position) =>
      label.classList.toggle("current", position === at && rows.length > 1),
    );
    this.canvas.redraw();
  }

  scrollToCurrent() {
    const [box, top] = [this.element, this.#currentRow() * this.#height];
    box.scrollTop = clamp(box.scrollTop, top + this.#height - box.clientHeight, top);
  }

  #currentRow() {
    const current = routeRank();
    return this.rows.findLastIndex((row) => row.number === current);
  }

  /**
   * @param {number} x
   * @param {number} y On the canvas, which stays put while the labels scroll.
   */
  hitAt(x, y) {
    const { axis, from, to } = this.#owner.viewport;
    const down = y + this.element.scrollTop;
    const lane = this.loaded.get(this.rows[Math.floor(down / this.#height)]?.number);
    const pixel = (to - from) / this.canvas.element.clientWidth;
    return lane ? laneHit(lane, { axis, position: from + x * pixel, y: down % this.#height, pixel }) : null;
  }

  /**
   * @param {number[]} group
   * @param {number} current
   * @returns {Row[]}
   */
  #rowsOf(group, current) {
    if (group.length === 1) return [{ number: group[0] }];
    const held = group.filter(isHeld);
    const shown = held.includes(run.firstRank) ? run.firstRank : held[0];
    const members = isOpen(group) ? held : held.filter((number) => number === current && number !== shown);
    return [{ number: shown, group }, ...members.map((number) => ({ number, member: true }))];
  }

  /** @param {Row} row */
  #rankLabel({ number, member }) {
    const named = run.ranks.length > 1 && run.namedRanks.includes(number);
    const spot = named && run.spots.find((each) => each.rank === number);
    const sign = spot && h(`span.${spot.severity}`, { title: spot.kind }, spot.severity === "error" ? " ✕" : " !");
    const attributes = {
      title: rankEntry(number).host,
      "data-focus": `lane ${number}`,
      onclick: () => this.#owner.selectRank(number),
    };
    return h(member ? "button.member" : "button", attributes, `rank ${number}`, sign);
  }

  /**
   * @param {number} shown
   * @param {number[]} group
   */
  #groupLabel(shown, group) {
    const onclick = () => {
      const open = this.#groups.filter((each) => isOpen(each) !== (each === group));
      remember({ open: open.map(([first]) => first).join() || null });
      this.refresh();
      const label = this.#labels.children[this.rows.findIndex((row) => row.group === group)];
      if (label instanceof HTMLElement) label.focus({ preventScroll: true });
    };
    const title = `${capitalised(formatRanks(group))} ran the same order. This lane has the times of rank ${shown}.`;
    const attributes = { onclick, title, "aria-expanded": isOpen(group) };
    return h("button.group", attributes, formatCount(group.length, "rank"), h("small", formatRanges(group, 3)));
  }

  /**
   * The lane if it is there; else it is fetched and drawn when it arrives.
   * @param {number} number
   */
  #lane(number) {
    if (!this.loaded.has(number)) {
      this.loaded.set(number, null);
      loadLane(number).then((lane) => {
        this.loaded.set(number, lane);
        this.canvas.redraw();
      });
    }
    return this.loaded.get(number);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} width
   * @param {number} height
   */
  #draw(context, width, height) {
    const { viewport, selected } = this.#owner;
    const scrolled = this.element.scrollTop;
    const end = Math.min(this.rows.length, Math.ceil((scrolled + height) / this.#height));
    for (let position = Math.floor(scrolled / this.#height); position < end; position++) {
      const lane = this.#lane(this.rows[position].number);
      if (lane)
        paintLane(new Strip(context, lane, viewport, { top: position * this.#height - scrolled, width }), selected);
    }
  }
}

/** Lists of ranks, one for each lane before any is opened. A rank that a finding names stands alone. */
export function laneGroups() {
  const numbers = run.ranks.map((rank) => rank.number);
  if (numbers.length <= MOST_OPEN_LANES) return numbers.map((number) => [number]);
  const grouped = new Set(run.groups.flat());
  const rest = [...run.groups, numbers.filter((number) => !grouped.has(number))]
    .map((group) => group.filter((number) => !run.namedRanks.includes(number)))
    .filter((group) => group.some(isHeld));
  return [...rest.slice(0, 1), ...run.namedRanks.map((number) => [number]), ...rest.slice(1)];
}
