// A picture that pans, zooms and can be searched. Python drew it; shapes carry the numbers of their calls and nodes.

const PICTURE_READABLE_SCALE = 0.75;
const PICTURE_MOST_SCALE = 3;
const PICTURE_KEYS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

async function pictureCanvas(view, links, select) {
  const parsed = new DOMParser().parseFromString(utf8.decode(await inflate(view.svg)), "image/svg+xml");
  const svg = document.adoptNode(parsed.documentElement);
  const label = "Picture. Arrow keys pan, plus and minus zoom, 0 fits. The table beside it lists the same kernels.";
  const stage = h("div.picture-stage", { tabindex: 0, role: "group", "aria-label": label }, svg);
  const camera = pictureCamera(stage, svg);
  const shapes = [...svg.querySelectorAll(".node, .cluster")];
  const numbers = (shape, name) => shape.dataset[name]?.split(" ").map(Number) ?? [];

  function choose(shape) {
    const [[node], [call]] = shape ? [numbers(shape, "nodes"), numbers(shape, "calls")] : [[], []];
    select(node != null ? links.ofNodes([node]) : call != null ? links.ofCalls([call]) : links.nothing, "picture");
  }

  function show(selection, origin) {
    const holds = (shape, name) => numbers(shape, name).some((number) => selection[name].has(number));
    const chosen = shapes.filter((shape) => shape.classList.toggle("chosen", holds(shape, "calls") || holds(shape, "nodes")));
    const cards = svg.querySelectorAll(".node");
    for (const edge of svg.querySelectorAll(".edge")) {
      edge.classList.toggle("chosen", numbers(edge, "ends").some((card) => cards[card].classList.contains("chosen")));
    }
    if (chosen.length && origin !== "picture") camera.reveal(chosen.find(camera.holds) ?? chosen.at(-1));
  }

  picturePointer(stage, camera, (target) => choose(target.closest("[data-nodes], [data-calls]")));
  const button = (name, text, onclick) => h("button", { "aria-label": name, title: name, onclick }, text);
  const zoom = h("span.segmented",
    button("Zoom out", "−", () => camera.zoom(1 / 1.4)),
    button("Zoom in", "+", () => camera.zoom(1.4)),
    button("Fit the whole picture", "Fit", camera.fit),
  );
  // A folded kernel is also found by the ops of the layers that it stands for.
  const textOf = (shape) => [shape.textContent, shape.matches(".node") ? links.nodeNames(numbers(shape, "calls")) : ""].join();
  const bar = h("div.toolbar", pictureFinder(svg, camera, textOf, choose), h("span.spacer"), zoom);
  return { element: h("div.picture", bar, stage), show, open: () => camera.open(svg.querySelector(".node")) };
}

/** Shows the point (x, y) of the picture at the stage's top left corner. */
function pictureCamera(stage, svg) {
  const { width, height } = svg.viewBox.baseVal;
  let [x, y, scale] = [0, 0, 1];
  const fitting = () => Math.min(1, stage.clientWidth / width, stage.clientHeight / height);
  svg.setAttribute("width", "100%");
  svg.setAttribute("height", "100%");

  function paint() {
    if (!stage.clientWidth || !stage.clientHeight) return;
    const [wide, high] = [stage.clientWidth / scale, stage.clientHeight / scale];
    // Some of the picture always stays in sight.
    [x, y] = [clamp(x, -wide * 0.9, width - wide * 0.1), clamp(y, -high * 0.9, height - high * 0.1)];
    svg.setAttribute("viewBox", `${x} ${y} ${wide} ${high}`);
  }

  function centre(atX, atY) {
    [x, y] = [atX - stage.clientWidth / scale / 2, atY - stage.clientHeight / scale / 2];
    paint();
  }

  function zoom(factor, left = stage.clientWidth / 2, top = stage.clientHeight / 2) {
    const next = clamp(scale * factor, fitting() / 2, PICTURE_MOST_SCALE);
    [x, y, scale] = [x + left / scale - left / next, y + top / scale - top / next, next];
    paint();
  }

  function pan(right, down) {
    [x, y] = [x - right / scale, y - down / scale];
    paint();
  }

  function fit() {
    scale = fitting();
    centre(width / 2, height / 2);
  }

  /** Whether the stage has room for all of it. */
  function holds(shape) {
    const [box, growth] = [shape.getBoundingClientRect(), Math.max(1, PICTURE_READABLE_SCALE / scale)];
    return box.width * growth <= stage.clientWidth && box.height * growth <= stage.clientHeight;
  }

  function reveal(shape) {
    const [box, frame] = [shape.getBoundingClientRect(), stage.getBoundingClientRect()];
    const seen = box.left >= frame.left && box.right <= frame.right && box.top >= frame.top && box.bottom <= frame.bottom;
    if (seen && scale >= PICTURE_READABLE_SCALE) return;
    const middle = [x + (box.left + box.width / 2 - frame.left) / scale, y + (box.top + box.height / 2 - frame.top) / scale];
    scale = Math.max(scale, PICTURE_READABLE_SCALE);
    centre(...middle);
  }

  /** All of it if that can be read, else its beginning. */
  function open(first) {
    fit();
    if (scale < PICTURE_READABLE_SCALE) {
      zoom(clamp(stage.clientWidth / width, PICTURE_READABLE_SCALE, 1) / scale);
      if (width * scale > stage.clientWidth + 1) reveal(first);
      if (height * scale > stage.clientHeight) pan(0, y * scale);
    }
    new ResizeObserver(paint).observe(stage);
  }

  return { zoom, pan, fit, holds, reveal, open };
}

function picturePointer(stage, camera, onClick) {
  let press = null;
  stage.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = { x: event.clientX, y: event.clientY, target: event.target, moved: false };
    stage.setPointerCapture(event.pointerId);
  });
  stage.addEventListener("pointermove", ({ clientX, clientY }) => {
    if (!press || (!press.moved && Math.hypot(clientX - press.x, clientY - press.y) < 4)) return;
    camera.pan(clientX - press.x, clientY - press.y);
    Object.assign(press, { x: clientX, y: clientY, moved: true });
  });
  stage.addEventListener("pointerup", () => press && !press.moved && onClick(press.target));
  stage.addEventListener("lostpointercapture", () => (press = null));
  const onWheel = (event) => {
    event.preventDefault();
    const { left, top } = stage.getBoundingClientRect();
    const pixels = event.deltaMode ? 30 : 1;
    if (event.shiftKey) camera.pan(0, -(event.deltaY || event.deltaX) * pixels);
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) camera.pan(-event.deltaX * pixels, 0);
    else camera.zoom(Math.exp(-event.deltaY * pixels * (event.ctrlKey ? 0.01 : 0.002)), event.clientX - left, event.clientY - top);
  };
  stage.addEventListener("wheel", onWheel, { passive: false });
  stage.addEventListener("keydown", (event) => {
    const step = PICTURE_KEYS[event.key];
    const factor = { "+": 1.4, "=": 1.4, "-": 1 / 1.4 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey || !(step || factor || event.key === "0")) return;
    event.preventDefault();
    event.stopPropagation();
    if (step) camera.pan(step[0] * 120, step[1] * 120);
    else if (factor) camera.zoom(factor);
    else camera.fit();
  });
}

function pictureFinder(svg, camera, textOf, choose) {
  const shapes = [...svg.querySelectorAll(".node, .cluster:not(.fold)")];
  let found = [];
  let current = 0;
  const status = h("span.muted", { role: "status" });
  const input = h("input", { type: "search", placeholder: "Find a kernel, op, buffer or line", "aria-label": "Find in the picture" });

  function move(by) {
    current = (current + by + found.length) % found.length || 0;
    status.textContent = found.length ? `${current + 1} of ${found.length}` : input.value && "No match";
    if (!found.length) return;
    camera.reveal(found[current]);
    choose(found[current]);
  }

  input.addEventListener("input", () => {
    const needle = input.value.trim().toLowerCase();
    found = shapes.filter((shape) => shape.classList.toggle("found", needle !== "" && textOf(shape).toLowerCase().includes(needle)));
    svg.classList.toggle("searching", found.length > 0);
    current = 0;
    move(0);
  });
  input.addEventListener("keydown", (event) => event.key === "Enter" && move(event.shiftKey ? -1 : 1));
  return [input, status];
}
