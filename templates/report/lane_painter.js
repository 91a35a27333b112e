// Paints one lane. The work depends on the width of the canvas, not on the number of executions.

const LANE_HEIGHT = 32;
const BAR_TOP = 5;
const BAR_HEIGHT = 23;
const COLUMN_WIDTH = 5;
const TROUBLES = { open: "never returned", raised: "raised" };

const trackInset = (level) => Math.round(BAR_HEIGHT * [0, 0.45, 0.72][level]);

class LanePainter {
  /** `view` is { axis, from, to }; `selected` is { row, rank, index }, any of which can be null. */
  constructor(context, width, view, selected) {
    Object.assign(this, view, { context, width, selected });
    this.scale = width / (view.to - view.from);
  }

  x = (position) => clamp((position - this.from) * this.scale, -10, this.width + 10);

  paint(lane, top) {
    Object.assign(this, { lane, top: top + BAR_TOP });
    this.paintStepLines(top);
    if (this.axis === "time") {
      for (const span of lane.spans) if (span.end >= this.from && span.start <= this.to) this.paintCompile(span);
      this.paintEnd();
    }
    lane.tracks[this.axis].forEach((track, level) => this.paintTrack(track, trackInset(level)));
    if (this.axis === "time") for (const [start, end] of lane.summarised()) this.paintSummary(start, end);
    else this.paintCompileTicks();
    this.paintMarks();
    for (const [index] of lane.gaps) this.paintGap(this.position(lane.offset + index));
    for (const spot of run.spots) if (spot.rank === lane.rank.number) this.paintSpot(spot);
  }

  position = (index) => (this.axis === "time" && this.lane.times ? this.lane.timeNear(index) : index);

  paintStepLines(top) {
    const { lane, axis } = this;
    if (!lane.hasSteps(axis)) return;
    const [first, last] = [lane.stepAt(this.from, axis), lane.stepAt(this.to, axis)];
    if (last - first > this.width / 14) return;
    for (let step = first; step <= last; step++) {
      paintBox(this.context, palette.border, Math.round(this.x(lane.stepSpan(step, axis)[0])) - 1, top, 1, LANE_HEIGHT);
    }
  }

  paintCompile(span) {
    const compile = this.lane.rank.compiles[span.compile];
    const [left, right] = [this.x(span.start), this.x(span.end)];
    const width = Math.max(1, right - left - 1);
    paintBox(this.context, width < 4 ? palette.border : palette.compiling, left, this.top, width, BAR_HEIGHT);
    paintHatching(this.context, palette.border, left, this.top, width, BAR_HEIGHT);
    const name = `${span.name} ${compile.label}`;
    const trouble = STATUS_TONES[compile.status] && compile.status !== "ok";
    const full = `${name} · ${trouble ? `${compile.status} · ` : ""}${formatDuration(span.end - span.start)}`;
    this.label(trouble ? palette[STATUS_TONES[compile.status]] : palette.muted, [full, name], left, right);
  }

  /** A compile takes no room on the order axis. */
  paintCompileTicks() {
    this.context.fillStyle = palette.muted;
    for (const { index } of this.lane.spans) {
      if (index !== null && index >= this.from && index <= this.to)
        this.triangle(this.x(index), this.top + BAR_HEIGHT + 4, -5);
    }
  }

  paintEnd() {
    const { ended, lastSeen } = this.lane;
    if (ended !== false || lastSeen == null || lastSeen < this.from || lastSeen > this.to) return;
    paintBox(this.context, palette.error, this.x(lastSeen), this.top - 2, 2, BAR_HEIGHT + 4);
    paintLabel(this.context, palette.muted, ["last seen"], this.x(lastSeen) + 7, this.top + BAR_HEIGHT / 2, 80);
  }

  paintTrack(track, inset) {
    const first = Math.max(0, firstIndex(track.length, (bar) => track.start(bar) > this.from) - 1);
    const end = firstIndex(track.length, (bar) => track.start(bar) > this.to);
    if (end - first > this.width / COLUMN_WIDTH) return this.paintColumns(track, inset);
    const bars = Array.from({ length: end - first }, (_, at) => first + at).filter(
      (bar) => track.end(bar) >= this.from,
    );
    // Slivers are drawn wider than they are, and last, so that their neighbours do not hide them.
    const isSliver = (bar) => (track.end(bar) - track.start(bar)) * this.scale < 1;
    for (const bar of bars.sort((one, other) => isSliver(one) - isSliver(other))) this.paintBar(track, bar, inset);
  }

  paintBar(track, bar, inset) {
    const { context, lane, selected } = this;
    const index = track.index(bar);
    const [graph, outcome] = [lane.graphAt(index), lane.outcomeAt(index)];
    const [left, right] = [this.x(track.start(bar)), this.x(track.end(bar))];
    const width = right - left > 5 ? right - left - 1 : Math.max(1.5, right - left);
    const box = [left, this.top + inset, width, BAR_HEIGHT - inset];
    if (inset) paintBox(context, palette.surface, left - 1, box[1] - 1, width + 2, box[3] + 1);
    paintBox(context, palette.series[graph.colour], ...box);
    if (graph.kind === "backward") paintBox(context, "#ffffff66", ...box);
    if (outcome in TROUBLES) {
      paintHatching(context, "#00000026", ...box);
      paintBox(context, palette.error, left, box[1], Math.max(width, 3), 2);
    }
    if (index === selected.index && lane.rank.number === selected.rank) {
      Object.assign(context, { strokeStyle: palette.text, lineWidth: 2 });
      context.strokeRect(left, box[1] - 1, width, box[3] + 2);
    } else if (graph.row === selected.row) paintBox(context, palette.text, left, this.top + BAR_HEIGHT + 1, width, 2);
    if (width >= 14 && box[3] >= 12)
      this.labelBar(graph, outcome, track.end(bar) - track.start(bar), left, right, inset);
  }

  labelBar(graph, outcome, length, left, right, inset) {
    const trouble = TROUBLES[outcome];
    const title = graphTitle(graph) + (this.lane.recompiled.has(graph) ? ` ${graph.id ?? graph.name}` : "");
    const note = trouble ?? (this.axis === "time" ? formatDuration(length) : "");
    const edge = Math.min(right, this.width) - (trouble ? 16 : 0);
    if (trouble) this.label(INK_ON_SERIES, [outcome === "open" ? "▷" : "✕"], edge - 4, edge + 24, inset, Infinity);
    const signFirst = joined([DIRECTION_SIGNS[graph.kind], graph.label], " ").join("");
    this.label(INK_ON_SERIES, [`${title}   ${note}`, title, signFirst], left, edge, inset);
  }

  paintColumns(track, inset) {
    // A power of two, so that columns stay the same while the view pans, and for a while when it zooms.
    const span = 2 ** Math.round(Math.log2(COLUMN_WIDTH / this.scale));
    const first = Math.floor(this.from / span);
    const columns = trackColumns(this.lane, track, span, first, Math.ceil(this.to / span), BAR_HEIGHT - inset);
    const edge = (column) => Math.round(this.x((first + column) * span));
    palette.series.forEach((style, colour) => {
      this.context.fillStyle = style;
      for (let start = 0, end = 1; start < columns.length; start = end++) {
        const bottom = columns[start].levels[colour];
        const top = columns[start].levels[colour + 1];
        if (top === bottom) continue;
        while (columns[end]?.levels[colour] === bottom && columns[end].levels[colour + 1] === top) end++;
        this.context.fillRect(edge(start), this.top + BAR_HEIGHT - top, edge(end) - edge(start), top - bottom);
      }
    });
    for (const bar of new Set(columns.map(({ wideBar }) => wideBar)))
      if (bar !== null) this.paintBar(track, bar, inset);
  }

  paintSummary(start, end) {
    if (end < this.from || start > this.to) return;
    const [left, right] = [this.x(start), this.x(end)];
    const rows = this.lane.stepRows;
    paintBox(this.context, palette.between, left, this.top + BAR_HEIGHT - 1, right - left, 1);
    if (!rows) return this.label(palette.muted, ["times left out"], left, right);
    const labels = [];
    const rowAt = (time) => firstIndex(rows.length, (row) => rows.ends[row] > time);
    for (let row = rowAt(Math.max(start, this.from)); row < rows.length && rows.starts[row] < Math.min(end, this.to);) {
      const [from, to] = [Math.max(left, this.x(rows.starts[row])), Math.min(right, this.x(rows.ends[row]))];
      const width = to - from > COLUMN_WIDTH ? to - from - 2 : COLUMN_WIDTH + 1;
      const height = Math.max(
        3,
        Math.round((BAR_HEIGHT * rows.graphs[row]) / (rows.ends[row] - rows.starts[row] || 1)),
      );
      this.context.fillRect(Math.floor(from), this.top + BAR_HEIGHT - height, Math.ceil(width), height);
      if (width > 70) labels.push([stepRowName(this.lane, row), from, to]);
      row = Math.max(row + 1, rowAt(this.from + (from + COLUMN_WIDTH) / this.scale));
    }
    for (const [name, from, to] of labels) this.label(palette.text, [`${name}, summarised`, name], from, to);
  }

  paintMarks() {
    const { marks, offset } = this.lane;
    const at = (mark) => (this.axis === "time" ? marks[mark][1] : offset + marks[mark][2]);
    const next = (position) => firstIndex(marks.length, (mark) => at(mark) >= position);
    for (let mark = next(this.from); mark < marks.length && at(mark) <= this.to;) {
      const [left, following] = [Math.round(this.x(at(mark))), next(at(mark) + 4 / this.scale)];
      const room = Math.min(140, (following < marks.length ? this.x(at(following)) : Infinity) - left - 10);
      paintBox(this.context, palette.accent, left, this.top - BAR_TOP, 1, LANE_HEIGHT);
      if (room >= 24) {
        const width = Math.min(room, this.context.measureText(shortened(marks[mark][0], 60)).width + 1);
        paintBox(this.context, palette.accent, left, this.top - BAR_TOP, width + 7, 13);
        paintLabel(this.context, palette.surface, [marks[mark][0]], left + 4, this.top - BAR_TOP + 7, width);
      }
      mark = Math.max(mark + 1, following);
    }
  }

  paintGap(position) {
    for (let y = -BAR_TOP; y < BAR_HEIGHT + 4; y += 6)
      paintBox(this.context, palette.error, this.x(position) - 1, this.top + y, 2, 3);
  }

  paintSpot({ index, severity }) {
    this.context.fillStyle = palette[severity];
    this.triangle(this.x(this.position(index)), this.top - BAR_TOP, 7);
  }

  triangle(x, y, height) {
    this.context.beginPath();
    for (const [across, down] of [
      [-0.7, 0],
      [0.7, 0],
      [0, 1],
    ])
      this.context.lineTo(x + across * height, y + down * height);
    this.context.fill();
  }

  label(colour, texts, left, right, inset = 0, limit = this.width) {
    const start = Math.max(left, 0) + 5;
    paintLabel(
      this.context,
      colour,
      texts,
      start,
      this.top + (BAR_HEIGHT + inset) / 2 + 1,
      Math.min(right, limit) - start - 4,
    );
  }
}

function stepRowName(lane, row) {
  const { stride } = lane.stepRows;
  const [first, last] = [row * stride, Math.min((row + 1) * stride, lane.stepCount) - 1].map(
    (step) => lane.steps.first + step,
  );
  return first === last ? `step ${first}` : `steps ${first}–${last}`;
}
