// The lanes with their labels. Ranks that agree share a lane, which opens; only the lanes in sight are loaded.

const MOST_OPEN_LANES = 8;

class LaneList {
  /** `timeline` gives the view and takes the gestures. */
  constructor(timeline) {
    this.timeline = timeline;
    this.groups = laneGroups();
    this.opened = new Set();
    this.loaded = new Map();
    this.labels = h("div.lane-labels");
    const hint = "Timeline. Arrows pan and change rank, plus and minus zoom, 0 shows all, N and P select an execution.";
    this.canvas = liveCanvas("canvas.lanes", { tabindex: 0, role: "application", "aria-label": hint }, (...frame) =>
      this.draw(...frame),
    );
    this.element = h("div.lane-list", { onscroll: this.canvas.redraw }, this.labels, this.canvas);
  }

  /** Lays out the rows again; the route's rank always has one. */
  refresh() {
    const current = routeRank();
    const rows = this.groups.flatMap((group) => {
      if (group.length === 1) return [{ number: group[0] }];
      const shown = group.includes(run.firstRank) ? run.firstRank : group[0];
      const members = this.opened.has(group) ? group : group.filter((number) => number === current && number !== shown);
      return [{ number: shown, group }, ...members.map((number) => ({ number, member: true }))];
    });
    if (`${rows.map((row) => row.number)}` !== `${this.rows?.map((row) => row.number)}`) {
      this.rows = rows;
      fill(
        this.labels,
        rows.map((row) => (row.label = this.label(row))),
      );
      this.element.style.setProperty("--lanes", rows.length);
    }
    const at = this.rows.findLastIndex((row) => row.number === current);
    this.rows.forEach((row, position) =>
      row.label.classList.toggle("current", position === at && this.rows.length > 1),
    );
    if (current !== this.current) this.reveal(at);
    this.current = current;
    this.canvas.redraw();
  }

  reveal(position) {
    const box = this.element;
    box.scrollTop = clamp(box.scrollTop, (position + 1) * LANE_HEIGHT - box.clientHeight, position * LANE_HEIGHT);
  }

  label({ number, group, member }) {
    if (!group) {
      const spot = run.spots.find((each) => each.rank === number && run.namedRanks.includes(number));
      const sign =
        spot &&
        run.ranks.length > 1 &&
        h(`span.${spot.severity}`, { title: spot.kind }, spot.severity === "error" ? " ✕" : " !");
      const onclick = () => this.timeline.select({ ...NO_SELECTION, rank: number });
      return h(
        member ? "button.member" : "button",
        { onclick, title: run.rankEntry.get(number).host },
        `rank ${number}`,
        sign,
      );
    }
    const onclick = () => {
      if (!this.opened.delete(group)) this.opened.add(group);
      this.refresh();
      this.rows.find((row) => row.group === group).label.focus({ preventScroll: true });
    };
    const title = `${capitalised(formatRanks(group))} ran the same order. This lane has the times of rank ${number}.`;
    return h(
      "button.group",
      { onclick, title, "aria-expanded": this.opened.has(group) },
      formatCount(group.length, "rank"),
      h("small", formatRanges(group, 3)),
    );
  }

  /** The lane if it is there; else it is fetched and drawn when it arrives. */
  lane(number) {
    if (!this.loaded.has(number)) {
      this.loaded.set(number, null);
      loadLane(number).then((lane) => (this.loaded.set(number, lane), this.canvas.redraw()));
    }
    return this.loaded.get(number);
  }

  draw(context, width, height) {
    const scrolled = this.element.scrollTop;
    const painter = new LanePainter(context, width, this.timeline.view, this.timeline.selected);
    const end = Math.min(this.rows.length, Math.ceil((scrolled + height) / LANE_HEIGHT));
    for (let position = Math.floor(scrolled / LANE_HEIGHT); position < end; position++) {
      const lane = this.lane(this.rows[position].number);
      if (lane) painter.paint(lane, position * LANE_HEIGHT - scrolled);
    }
  }

  hit({ offsetX, offsetY }) {
    const { axis, from, to } = this.timeline.view;
    const y = offsetY + this.element.scrollTop;
    const lane = this.loaded.get(this.rows[Math.floor(y / LANE_HEIGHT)]?.number);
    const pixel = (to - from) / this.canvas.clientWidth;
    return lane && laneHit(lane, axis, from + offsetX * pixel, y % LANE_HEIGHT, pixel);
  }
}

/** Lists of ranks, one for each lane before any is opened. A rank that a finding names stands alone. */
function laneGroups() {
  const numbers = run.ranks.map((rank) => rank.number);
  if (numbers.length <= MOST_OPEN_LANES) return numbers.map((number) => [number]);
  const grouped = new Set(run.groups.flat());
  const groups = [...run.groups, numbers.filter((number) => !grouped.has(number))];
  const rest = groups
    .map((group) => group.filter((number) => !run.namedRanks.includes(number)))
    .filter((group) => group.length);
  return [...rest.slice(0, 1), ...run.namedRanks.map((number) => [number]), ...rest.slice(1)];
}
