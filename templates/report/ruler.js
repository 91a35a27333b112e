// The two rows above the lanes: times or execution numbers, and the current rank's steps.

const TICK_PITCH = 110;

function paintRuler(context, width, view, lane) {
  const { axis, from, to } = view;
  const x = (position) => ((position - from) * width) / (to - from);
  const interval = (length) => Math.max(1, roundInterval((length * TICK_PITCH) / width));

  /** Returns where the next label can start. */
  function paintTick(left, y, text, colour) {
    const right = Math.max(left, 0) + context.measureText(text).width + 10;
    if (left >= 0) paintBox(context, palette.border, Math.round(left) - 1, y - 7, 1, 15);
    if (right <= width + 6) paintLabel(context, colour, [text], Math.max(left, 0) + 4, y, Infinity);
    return right;
  }

  const pitch = interval(to - from);
  for (let tick = Math.max(axis === "time" ? -Infinity : 0, Math.ceil(from / pitch)); tick * pitch <= to; tick++) {
    paintTick(
      x(tick * pitch),
      9,
      axis === "time" ? formatMoment(tick * pitch, pitch) : formatNumber(tick * pitch),
      palette.muted,
    );
  }
  if (!lane?.hasSteps(axis)) return;
  const [first, last] = [lane.stepAt(from, axis), lane.stepAt(to, axis)];
  const stride = (axis === "time" ? lane.stepRows.stride : 1) * (last - first < 100 ? 1 : interval(last - first));
  for (let step = first - ((first - lane.steps.first) % stride), free = 0; step <= last; step += stride) {
    const [start, end] = lane.stepSpan(step, axis).map(x);
    if (start >= free || (start < 0 && end > 70)) free = paintTick(start, 26, `step ${step}`, palette.text);
  }
}
