// Ranks by steps. A cell is blue where a rank took longer than the median rank, and red where it ran something else.

async function heatMap() {
  const map = await readJson(run.heatMap);
  const rows = Math.ceil(map.ranks.length / map.ranksPerRow);
  const columns = Math.ceil((map.steps[1] - map.steps[0]) / map.stepsPerColumn);
  const odd = new Map(map.odd.map(([row, column, rank, step]) => [row * columns + column, { rank, step }]));
  const measures = { between: "Between graphs", graphs: "In graphs" };
  let measure = "between";

  const canvas = liveCanvas(
    "canvas",
    { role: "img", "aria-label": "Heat map of ranks by steps" },
    (context, width, height) => {
      const [across, down] = [width / columns, height / rows];
      const cell = (row, column) => {
        const [x, y] = [Math.round(column * across), Math.round(row * down)];
        return [
          x,
          y,
          Math.round((column + 1) * across) - x - (across > 9),
          Math.round((row + 1) * down) - y - (down > 7),
        ];
      };
      for (let row = 0; row < rows; row++) {
        for (let column = 0; column < columns; column++) {
          const excess = map[measure]?.excess[row][column] ?? 0;
          context.globalAlpha = excess < 0 ? 0 : 0.08 + 0.92 * Math.min(1, excess / (map.usualStep || 1));
          paintBox(context, palette.accent, ...cell(row, column));
        }
      }
      context.globalAlpha = 1;
      for (const [row, column] of map.odd) paintOddCell(context, ...cell(row, column));
    },
  );
  canvas.style.height = `${rows * clamp(Math.floor(96 / rows), 2, 20)}px`;

  function hover({ offsetX, offsetY }) {
    const at = (offset, size, count) => clamp(Math.floor((offset / size) * count), 0, count - 1);
    const column = at(offsetX, canvas.clientWidth, columns);
    const rowsNear = [0, -3, 3].map((slack) => at(offsetY + slack, canvas.clientHeight, rows));
    const marked = rowsNear.map((row) => odd.get(row * columns + column)).find(Boolean);
    if (marked)
      return {
        tip: [h("b", `Rank ${marked.rank}, step ${marked.step}`), h("div", "Its order differs from the other ranks'.")],
        route: marked,
      };
    const [row, step] = [rowsNear[0], map.steps[0] + column * map.stepsPerColumn];
    const rank = map[measure]?.rank[row][column] ?? map.ranks[row * map.ranksPerRow];
    const excess = map[measure]?.excess[row][column];
    if (excess < 0) return null;
    const steps =
      map.stepsPerColumn > 1
        ? `steps ${step}–${Math.min(step + map.stepsPerColumn, map.steps[1]) - 1}`
        : `step ${step}`;
    const where = measures[measure].toLowerCase();
    const text = excess
      ? `${formatDuration(excess)} a step longer ${where} than the median rank`
      : `No longer ${where} than the median rank`;
    const among =
      map.ranksPerRow > 1 &&
      h(
        "div.muted",
        `The slowest of ${formatRanks(map.ranks.slice(row * map.ranksPerRow, (row + 1) * map.ranksPerRow))}`,
      );
    return {
      tip: [h("b", `Rank ${rank}, ${steps}`), excess != null && [h("div", text), among]],
      route: { rank, step },
    };
  }

  onPointer(canvas, { hover, click: ({ route: { rank, step } }) => go(stepRoute(rank, step)) });
  const choose = (value) => ((measure = value), canvas.redraw());
  const key = h(
    "div.legend",
    map.between && [
      segmented("Time to compare", measures, measure, choose),
      h("span", h("span.ramp"), `up to ${formatDuration(map.usualStep)} (a usual step) longer than the median rank`),
    ],
    h("span", h("span.swatch.odd", "✕"), "order differs"),
  );
  const ends = (selector, texts) =>
    h(
      selector,
      texts.map((text) => h("span", text)),
    );
  const ranks = ends("div.heat-ranks", rows <= 4 ? map.ranks : [map.ranks[0], map.ranks.at(-1)]);
  const steps = ends("div.heat-steps", [`step ${map.steps[0]}`, key, `step ${map.steps[1] - 1}`]);
  return h("div.timeline-row.heat", h("div.gutter", h("span", "Ranks", h("small", "by steps")), ranks), canvas, steps);
}

/** Large enough to see among a thousand ranks, and with a cross for those who cannot tell the colours apart. */
function paintOddCell(context, x, y, width, height) {
  const [across, down] = [Math.max(width, 9), Math.max(height, 9)];
  const [left, top] = [
    clamp(x + (width - across) / 2, 0, context.canvas.clientWidth - across),
    clamp(y + (height - down) / 2, 0, context.canvas.clientHeight - down),
  ];
  paintBox(context, palette.error, left, top, across, down);
  context.beginPath();
  for (const slope of [-2.5, 2.5]) {
    context.moveTo(left + across / 2 - 2.5, top + down / 2 - slope);
    context.lineTo(left + across / 2 + 2.5, top + down / 2 + slope);
  }
  Object.assign(context, { strokeStyle: palette.surface, lineWidth: 1.3 });
  context.stroke();
}
