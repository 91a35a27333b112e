// A picture that pans, zooms and can be searched. Python drew it; shapes carry the numbers of their calls and nodes.

import { readString } from "../core/blobs.js";
import { h, targetWithin } from "../core/dom.js";
import { finder } from "../core/finder.js";
import { route } from "../core/route.js";
import { Camera } from "./camera.js";
import { listenForGestures, zoomButtons } from "./camera_controls.js";
import { enlargeable } from "./enlarge.js";
import { kernelChoice } from "./links.js";

/**
 * @import { Remember } from "../core/slot.js"
 * @import { Choose, KernelLinks, Marked, Show } from "./links.js"
 */

const KEYS_HINT = "Picture. Arrow keys pan, plus and minus zoom, 0 fits. The table beside it lists the same kernels.";

/** @type {(shape: Element | null, name: "calls" | "nodes" | "ends") => number[]} */
const numbersOf = (shape, name) => shape?.getAttribute(`data-${name}`)?.split(" ").map(Number) ?? [];

/**
 * @param {string} blob
 * @param {KernelLinks} links
 * @param {Choose} choose
 * @param {Remember} remember
 * @returns {Promise<{ element: HTMLElement, show: Show, open: () => void }>} Call `open` once it is in the page.
 */
export async function picture(blob, links, choose, remember) {
  const svg = new DOMParser().parseFromString(await readString(blob), "image/svg+xml").documentElement;
  if (!(svg instanceof SVGSVGElement)) throw new Error("the picture is damaged");
  const stage = h("div.picture-stage", { tabindex: 0, role: "group", "aria-label": KEYS_HINT }, svg);
  const camera = new Camera(stage, svg);

  let latest = links.markedBy(null);

  /** @param {Element | null} shape */
  function chooseShape(shape) {
    const [[node], [call]] = [numbersOf(shape, "nodes"), numbersOf(shape, "calls")];
    choose(node !== undefined ? links.nodeChoice(node) : call !== undefined ? kernelChoice(call) : null, stage);
  }

  /** @type {Show} */
  function show(marked, origin) {
    const chosen = markChosen(svg, (latest = marked));
    // A kernel's box comes before its ops.
    const wanted = marked.chosen === "calls" ? chosen : chosen.filter((shape) => shape.matches(".node"));
    if (wanted.length && origin !== stage) camera.reveal(wanted[0]);
  }

  const start = () => camera.open(svg.querySelector(".node"));
  listenForGestures(stage, camera, (press) => chooseShape(targetWithin(press, "[data-nodes], [data-calls]")));
  const find = finder({
    label: "Find in the picture",
    placeholder: "Find a kernel, op, buffer or line",
    search: (needle) => markFound(svg, links, needle.trim()),
    show(shape) {
      if (!shape) return;
      camera.reveal(shape);
      chooseShape(shape);
    },
  });
  const toolbar = h("div.toolbar", find.elements, h("span.spacer"), zoomButtons(camera));
  const frame = enlargeable(h("div.picture-content", toolbar, stage), (enlarged) => {
    remember({ enlarged: enlarged ? 1 : null });
    start();
    show(latest, null);
    if (enlarged) stage.focus();
  });
  toolbar.append(frame.button);
  return { element: frame.element, show, open: () => (route.enlarged ? frame.enlarge() : start()) };
}

/**
 * An op that several kernels compute is marked only in those that are.
 * @type {(svg: Element, marked: Marked) => Element[]}
 */
function markChosen(svg, marked) {
  const chosen = [...svg.querySelectorAll(".node, .cluster")].filter((shape) => {
    const verdicts = /** @type {const} */ (["calls", "nodes"]).flatMap((name) => {
      const numbers = numbersOf(shape, name);
      return numbers.length ? [numbers.some((number) => marked[name].has(number))] : [];
    });
    return shape.classList.toggle("chosen", verdicts.length > 0 && verdicts.every(Boolean));
  });
  const cards = svg.querySelectorAll(".node");
  for (const edge of svg.querySelectorAll(".edge")) {
    const touches = numbersOf(edge, "ends").some((card) => cards[card].classList.contains("chosen"));
    edge.classList.toggle("chosen", touches);
  }
  return chosen;
}

/** @type {(svg: Element, links: KernelLinks, needle: string) => Element[]} */
function markFound(svg, links, needle) {
  const found = [...svg.querySelectorAll(".node, .cluster:not(.fold)")].filter((shape) => {
    // A folded kernel is also found by the ops of the layers that it stands for.
    const nodes = shape.matches(".node:not([data-nodes])")
      ? links.nodesIn(links.ofCalls(numbersOf(shape, "calls")))
      : [];
    const text = [shape.textContent, ...nodes.map(({ name }) => name)].join();
    return shape.classList.toggle("found", needle !== "" && text.toLowerCase().includes(needle));
  });
  svg.classList.toggle("searching", found.length > 0);
  return found;
}
