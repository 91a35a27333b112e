// Drawing on a canvas in the page's colours, sharp on any screen.

const PALETTE_NAMES = ["surface", "sunken", "border", "text", "muted", "accent", "accent-soft", "error", "warning"];
const INK_ON_SERIES = "#14181d";
let palette = null;

function readPalette() {
  const probe = document.body.appendChild(h("span"));
  const resolve = (name) => getComputedStyle(styled(probe, { color: `var(--${name})` })).color;
  const names = [...PALETTE_NAMES, "in-graphs", "between", "compiling"];
  const colours = Object.fromEntries(names.map((name) => [name, resolve(name)]));
  colours.series = Array.from({ length: 8 }, (_, number) => resolve(`series-${number}`));
  colours.font = `11px ${getComputedStyle(probe).fontFamily}`;
  probe.remove();
  return colours;
}

function themeChanged() {
  palette = null;
  for (const canvas of document.querySelectorAll("canvas")) canvas.redraw?.();
}

/** Calls `draw(context, width, height)` after a resize, a change of theme, or `canvas.redraw()`. */
function liveCanvas(selector, attributes, draw) {
  const canvas = h(selector, attributes);
  let requested = false;

  function paint() {
    requested = false;
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!width || !height) return;
    const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
    if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
    palette ??= readPalette();
    const context = canvas.getContext("2d");
    context.setTransform(across / width, 0, 0, down / height, 0, 0);
    context.clearRect(0, 0, width, height);
    context.font = palette.font;
    context.textBaseline = "middle";
    draw(context, width, height);
  }

  canvas.redraw = () => {
    if (!requested) requestAnimationFrame(paint);
    requested = true;
  };
  new ResizeObserver(paint).observe(canvas);
  return canvas;
}

function paintBox(context, colour, x, y, width, height) {
  context.fillStyle = colour;
  context.fillRect(x, y, width, height);
}

/** Writes the first of `texts` that fits, or else the start of the last. */
function paintLabel(context, colour, texts, x, y, room) {
  if (room < 14) return;
  const fits = (text) => context.measureText(text).width <= room;
  const last = shortened(texts.at(-1), 200);
  const cut = () => firstIndex(last.length, (length) => !fits(`${last.slice(0, length + 1)}…`));
  const text = texts.find((each) => each.length < room && fits(each)) ?? (cut() > 4 ? `${last.slice(0, cut())}…` : "");
  context.fillStyle = colour;
  context.fillText(text, x, y);
}

function paintHatching(context, colour, x, y, width, height) {
  if (width < 4) return;
  context.save();
  context.beginPath();
  context.rect(x, y, width, height);
  context.clip();
  context.beginPath();
  for (let at = x - height; at < x + width; at += 7) {
    context.moveTo(at, y + height);
    context.lineTo(at + height, y);
  }
  context.strokeStyle = colour;
  context.lineWidth = 1;
  context.stroke();
  context.restore();
}

/** The smallest of 1, 2, 5, 10, 20, ... that is at least `least`. */
function roundInterval(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

/**
 * Tells hovering, clicking and dragging apart. `hover(event)` gives { tip, route } or nothing; `click` gets that
 * where it has a route; `drag(event, previous, first)` and `drop(event, first)` are optional.
 */
function onPointer(canvas, { hover, click, drag, drop }) {
  let first = null;
  let previous = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    [first, previous] = [event, null];
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (drag && first && (previous || Math.hypot(event.clientX - first.clientX, event.clientY - first.clientY) > 3)) {
      tooltip.hide();
      drag(event, previous ?? first, first);
      previous = event;
      return;
    }
    const hit = hover(event);
    canvas.style.cursor = hit?.route ? "pointer" : "";
    if (hit) tooltip.show(event, hit.tip);
    else tooltip.hide();
  });
  canvas.addEventListener("pointerup", (event) => {
    const hit = first && !previous && hover(event);
    if (previous) drop?.(event, first);
    else if (hit?.route) click(hit);
    first = previous = null;
  });
  canvas.addEventListener("pointercancel", () => (first = previous = null));
  canvas.addEventListener("pointerleave", () => tooltip.hide());
}
