// The time of every step as a bar, above the lanes. Dragging over it zooms to those steps.

class StepOverview {
  constructor(timeline) {
    this.timeline = timeline;
    this.scale = h("small");
    this.legend = h("div.overview-key");
    this.frame = h("div.overview-frame");
    const attributes = { role: "img", "aria-label": "Step times; the Steps tab lists them" };
    this.canvas = liveCanvas("canvas.overview", attributes, (...size) => this.draw(...size));
    const chart = h("div.overview-chart", this.canvas, this.frame);
    this.element = h("div.timeline-row", h("div.gutter", "Step times", this.scale), h("div", chart, this.legend));
    this.listen();
  }

  /** The bars are drawn again only for another rank. */
  redraw() {
    const { lane, view } = this.timeline;
    this.element.hidden = !(lane.stepRows?.length > 1);
    if (this.element.hidden) return;
    if (lane !== this.lane) {
      this.lane = lane;
      fill(this.legend, shareSummary(lane.rank.steps));
      this.canvas.redraw();
    }
    const { length, stride } = lane.stepRows;
    this.showFrame(...stepsInView(lane, view).map((step) => (step - lane.steps.first) / (length * stride)));
  }

  showFrame(from, to) {
    styled(this.frame, { left: `min(${100 * from}%, 100% - 2px)`, width: `${100 * (to - from)}%` });
  }

  draw(context, width, height) {
    const rows = this.lane.stepRows;
    const { bars, top } = (this.chart = stepBars(rows, width));
    const whose = run.ranks.length > 1 ? `rank ${this.lane.rank.number}, ` : "";
    this.scale.textContent = `${whose}up to ${formatDuration(top / rows.stride)}`;
    paintStepBars(context, rows, bars, width / bars.length, height - 4, top);
  }

  listen() {
    const shareAt = ({ clientX }) =>
      clamp((clientX - this.canvas.getBoundingClientRect().left) / this.canvas.clientWidth, 0, 0.9999);
    const rowAt = (share) => this.chart.bars[Math.floor(share * this.chart.bars.length)];
    const stepAt = (share) => this.lane.steps.first + rowAt(share) * this.lane.stepRows.stride;
    const between = (...events) => events.map(shareAt).sort((one, other) => one - other);
    const zoomTo = (first, last) => this.timeline.move(...stepsWindow(this.lane, this.timeline.view.axis, first, last));
    onPointer(this.canvas, {
      hover: (event) => ({ tip: stepTip(this.lane, rowAt(shareAt(event))), route: { step: stepAt(shareAt(event)) } }),
      click: ({ route: { step } }) => zoomTo(step, step),
      drag: (event, _, first) => this.showFrame(...between(event, first)),
      drop: (event, first) => zoomTo(...between(event, first).map(stepAt)),
    });
  }
}

/** [first, end], in steps and parts of a step. */
function stepsInView(lane, { axis, from, to }) {
  return [from, to].map((position) => {
    const step = lane.stepAt(position, axis);
    const [start, end] = lane.stepSpan(step, axis);
    return step + clamp((position - start) / (end - start || 1), 0, 1) * (axis === "time" ? lane.stepRows.stride : 1);
  });
}

/** Which step each bar shows (the slowest, where they outnumber the pixels), and the time at the top of the chart. */
function stepBars(rows, width) {
  const count = Math.min(rows.length, Math.floor(width / 2));
  const length = (row) => rows.ends[row] - rows.starts[row];
  const bars = Array.from({ length: count }, (_, bar) => {
    let slowest = Math.floor((bar * rows.length) / count);
    for (let row = slowest; row < Math.floor(((bar + 1) * rows.length) / count); row++)
      if (length(row) > length(slowest)) slowest = row;
    return slowest;
  });
  // Steps with a compile are cut off, or all others would be flat.
  const steady = bars.filter((row) => !rows.compiling[row]);
  const times = Float64Array.from(steady.length ? steady : bars, length).sort();
  const top = Math.min(times.at(-1) * 1.15, times[Math.floor((times.length - 1) * 0.9)] * 3) || 1;
  return { bars, top };
}

function paintStepBars(context, rows, bars, pitch, height, top) {
  const width = pitch > 5 ? pitch - (pitch > 30 ? 4 : 1.5) : Math.ceil(pitch);
  bars.forEach((row, bar) => {
    const left = Math.round(bar * pitch + Math.max(0, pitch - width) / 2);
    const total = rows.ends[row] - rows.starts[row];
    const cut = total > top;
    let bottom = height;
    for (const [, amount, tone] of stepShares(rows.graphs[row], rows.between[row], rows.compiling[row])) {
      const size = (amount / (cut ? total : top)) * (height - 2);
      paintBox(context, palette[tone], left, (bottom -= size), width, size);
      if (tone === "compiling" && size >= 1) paintHatching(context, palette.between, left, bottom, width, size);
    }
    if (cut) paintBox(context, palette.surface, left, 6, width, 2);
  });
}
