// The Timeline view: the usual step, the overview, and the lanes, which zoom and pan.

const NARROWEST_VIEW = { time: 500, order: 3 };

views.timeline = {
  title: "Timeline",
  applies: () => run.ranks.some((rank) => rank.executions),
  async render(box) {
    const timeline = new Timeline();
    await timeline.mount(box);
    // The graphs fill the place of the panel until one is chosen.
    const onSelect = (row) => timeline.select(graphRoute(row.rank, row.name));
    const columns = graphColumns(run.graphs, run.ranks.length > 1);
    box.append(
      h("section.card.until-detail", dataTable({ rows: run.graphs, columns, onSelect }), launchNote(run.graphs)),
    );
    return () => timeline.update();
  },
};

class Timeline {
  view = { axis: "order", from: 0, to: 1 };
  selected = {};
  saveView = debounced(() => this.element.isConnected && remember(this.viewRoute()), 250);

  async mount(box) {
    this.lanes = new LaneList(this);
    this.ruler = liveCanvas("canvas.ruler", { "aria-hidden": true }, (context, width) =>
      paintRuler(context, width, this.view, this.lane),
    );
    this.overview = new StepOverview(this);
    this.usual = h("div.usual");
    const axes = run.ranks.some((rank) => rank.timed) ? { time: "Time", order: "Order" } : { order: "Order" };
    this.axes = segmented("Axis", axes, "order", (axis) => axis !== this.view.axis && this.switchAxis(axis));
    const leading = this.lanes.groups.slice(0, MOST_OPEN_LANES).map(([number]) => loadLane(number));
    this.known = new Set(await Promise.all(leading));
    const heat = run.heatMap && run.ranks.length > MOST_OPEN_LANES && (await heatMap());
    this.element = h(
      "section.card.timeline",
      this.usual,
      this.overview.element,
      heat,
      h("div.timeline-row.ruled", h("div.gutter", this.axes), this.ruler),
      this.lanes.element,
      this.footer(),
      run.timelineNotes.map((note) => h("p.footnote", note)),
    );
    this.listen(this.lanes.canvas);
    await this.prepare();
    box.append(this.element);
    this.lanes.refresh();
  }

  footer() {
    const zoomer = (label, sign, factor) =>
      h("button", { "aria-label": label, title: label, onclick: () => this.zoom(factor, 0.5) }, sign);
    const launch = run.graphs.some((graph) => graph.launch && graph.total != null);
    return h(
      "div.toolbar",
      h(
        "span.segmented",
        zoomer("Zoom out", "−", 2),
        zoomer("Zoom in", "+", 0.5),
        h("button", { onclick: () => this.showAll() }, "Whole run"),
      ),
      launch && h("span.badge.warning", { title: LAUNCH_HINT }, "GPU graphs show launch times"),
      h("span.spacer"),
      h("span.muted.hint", "Scroll to zoom, drag to pan, click for the code. Keys: ← → ↑ ↓ + − 0, N and P"),
    );
  }

  async update() {
    await this.prepare();
    this.lanes.refresh();
  }

  /** Takes the rank, the selection and the view from the route. */
  async prepare() {
    const wanted = run.rankEntry.get(routeRank()).executions
      ? routeRank()
      : run.ranks.find((rank) => rank.executions).number;
    const lane = await loadLane(wanted);
    if (lane !== this.lane) fill(this.usual, usualStepRow(lane.rank));
    this.known.add((this.lane = lane));
    const graph = lane.rank.graphs.find(({ name }) => name === route.graph);
    this.selected = { row: graph?.row, rank: lane.rank.number, index: routeNumber("at") };
    const { axis, window } = this.routeView(lane);
    this.setView(axis, window);
  }

  routeView(lane) {
    const axis = route.axis === "order" || !lane.times ? "order" : "time";
    const [from, to, index, step] = ["from", "to", "at", "step"].map(routeNumber);
    if (from !== null && to > from && axis === route.axis) return { axis, window: [from, to] };
    if (lane.holds(index)) return { axis, window: windowRound(lane, axis, index) };
    if (step !== null && lane.hasSteps(axis))
      return { axis, window: stepsWindow(lane, axis, Math.floor(step) - 1, Math.floor(step) + 1) };
    // Choosing a graph in a table, or closing the panel, leaves the view as it is.
    if (route.rank != null && this.element.isConnected)
      return { axis: this.view.axis, window: [this.view.from, this.view.to] };
    const opening = openingView(lane);
    if (!route.axis || opening.axis === axis) return opening;
    return { axis, window: onOtherAxis(lane, { axis: opening.axis, from: opening.window[0], to: opening.window[1] }) };
  }

  viewRoute() {
    const { axis, from, to } = this.view;
    const digits = axis === "time" ? 0 : 2;
    return { axis, from: +from.toFixed(digits), to: +to.toFixed(digits), step: null };
  }

  extent(axis) {
    const lanes = [...this.known, ...this.lanes.loaded.values()];
    const edges = lanes.flatMap((lane) => lane?.extent(axis) ?? []);
    return padded([Math.min(...edges), Math.max(...edges)]);
  }

  setView(axis, [from, to]) {
    const extra = Math.max(0, NARROWEST_VIEW[axis] - (to - from)) / 2;
    this.view = { axis, from: from - extra, to: to + extra };
    this.axes.press(axis);
    for (const part of [this.lanes.canvas, this.ruler, this.overview]) part.redraw();
  }

  /** A change by the user. The run stays in sight. */
  move(from, to, axis = this.view.axis) {
    const [first, last] = this.extent(axis);
    const length = Math.min(
      to - from,
      Math.max(last - first, this.view.axis === axis ? this.view.to - this.view.from : 0),
    );
    const start =
      length >= last - first && length < to - from ? first : clamp(from, first - length / 2, last - length / 2);
    this.setView(axis, [start, start + length]);
    this.saveView();
  }

  showAll = () => this.move(...this.extent(this.view.axis));
  switchAxis = (axis) => this.move(...onOtherAxis(this.lane, this.view), axis);

  pan(share) {
    const { from, to } = this.view;
    this.move(from + share * (to - from), to + share * (to - from));
  }

  /** The place `anchor` of the way across stays put. */
  zoom(factor, anchor) {
    const { axis, from, to } = this.view;
    const length = Math.max((to - from) * factor, NARROWEST_VIEW[axis]);
    const start = from + anchor * (to - from - length);
    this.move(start, start + length);
  }

  select = (changes) => go({ ...changes, ...this.viewRoute() });

  selectNext(by) {
    const { lane, selected } = this;
    const { axis, from, to } = this.view;
    const middle = axis === "time" ? lane.indexAtTime((from + to) / 2) : Math.floor((from + to) / 2);
    const index = clamp(lane.holds(selected.index) ? selected.index + by : middle, lane.offset, lane.end - 1);
    const position = axis === "time" ? lane.timeNear(index) : index + 0.5;
    if (position < from || position > to) this.pan((position - (from + to) / 2) / (to - from));
    this.select(executionRoute(lane, index));
  }

  selectRank(by) {
    const numbers = [...new Set(this.lanes.rows.map((row) => row.number))];
    this.select({ ...NO_SELECTION, rank: numbers[clamp(numbers.indexOf(routeRank()) + by, 0, numbers.length - 1)] });
  }

  listen(canvas) {
    const onWheel = (event) => {
      event.preventDefault();
      tooltip.hide();
      const [across, down] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
      if (event.shiftKey || Math.abs(across) > Math.abs(down)) this.pan((across || down) / canvas.clientWidth);
      else
        this.zoom(Math.exp(clamp(down * (event.ctrlKey ? 0.01 : 0.0025), -1, 1)), event.offsetX / canvas.clientWidth);
    };
    for (const target of [canvas, this.ruler]) target.addEventListener("wheel", onWheel, { passive: false });
    onPointer(canvas, {
      hover: (event) => this.lanes.hit(event),
      click: (hit) => this.select(hit.route),
      drag: (event, last) => {
        this.pan((last.clientX - event.clientX) / canvas.clientWidth);
        this.lanes.element.scrollTop += last.clientY - event.clientY;
      },
    });
    const keys = [
      [["ArrowLeft", "a"], () => this.pan(-0.15)],
      [["ArrowRight", "d"], () => this.pan(0.15)],
      [["ArrowUp"], () => this.selectRank(-1)],
      [["ArrowDown"], () => this.selectRank(1)],
      [["+", "=", "w"], () => this.zoom(0.6, 0.5)],
      [["-", "_", "s"], () => this.zoom(1 / 0.6, 0.5)],
      [["0", "Home"], () => this.showAll()],
      [["n", "N", "Enter"], () => this.selectNext(1)],
      [["p", "P"], () => this.selectNext(-1)],
    ];
    canvas.addEventListener("keydown", (event) => {
      const [, action] = keys.find(([names]) => names.includes(event.key)) ?? [];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    });
  }
}
