// The time of every step as a bar, above the lanes. Dragging over it zooms to those steps.

function stepOverview(timeline) {
  const scale = h("small");
  const label = h("div.gutter", "Step times", scale);
  let dragged = null;

  const canvas = liveCanvas(
    "canvas.overview",
    { role: "img", "aria-label": "Step times; the Steps tab lists them" },
    (context, width, height) => {
      const { lane, view } = timeline;
      const rows = lane.stepRows;
      const x = (step) => (width * (step - lane.steps.first)) / (rows.length * rows.stride);
      const { bars, top } = stepBars(rows, width);
      scale.textContent = `${run.ranks.length > 1 ? `rank ${lane.rank.number}, ` : ""}up to ${formatDuration(top / rows.stride)}`;
      paintStepBars(context, rows, bars, width / bars.length, height - 4, top);
      const [left, right] = dragged ?? stepsInView(lane, view).map(x);
      const frame = [Math.min(left, width - 3), 0, Math.max(3, right - left), height];
      context.globalAlpha = frame[2] > 6 ? 0.12 : 0.8;
      paintBox(context, palette.accent, ...frame);
      context.globalAlpha = 1;
      paintBox(context, palette.accent, frame[0], height - 2, frame[2], 2);
    },
  );

  const rowAt = (offsetX) => {
    const { bars } = stepBars(timeline.lane.stepRows, canvas.clientWidth);
    return bars[clamp(Math.floor((offsetX / canvas.clientWidth) * bars.length), 0, bars.length - 1)];
  };
  const stepAt = (offsetX) => timeline.lane.steps.first + rowAt(offsetX) * timeline.lane.stepRows.stride;
  const zoomTo = (first, last) => timeline.move(...stepsWindow(timeline.lane, timeline.view.axis, first, last));
  let anchor = 0;
  canvas.addEventListener("pointerdown", (event) => (anchor = event.offsetX));
  onPointer(canvas, {
    hover: ({ offsetX }) => ({ tip: stepTip(timeline.lane, rowAt(offsetX)), route: { step: stepAt(offsetX) } }),
    click: ({ route: { step } }) => zoomTo(step, step),
    drag: ({ offsetX }) => {
      dragged = [Math.min(anchor, offsetX), Math.max(anchor, offsetX)];
      canvas.redraw();
    },
    drop: () => {
      zoomTo(...dragged.map(stepAt));
      dragged = null;
    },
  });

  const legend = h("div.overview-key");
  const element = h("div.timeline-row", label, h("div", canvas, legend));
  let described = null;
  const redraw = () => {
    if (described !== timeline.lane) fill(legend, timeline.lane.stepRows && shareSummary(timeline.lane.rank.steps));
    described = timeline.lane;
    element.hidden = !(timeline.lane.stepRows?.length > 1);
    canvas.redraw();
  };
  return { element, redraw };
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
  if (rows.chart?.width === width) return rows.chart;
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
  return (rows.chart = { width, bars, top });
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
