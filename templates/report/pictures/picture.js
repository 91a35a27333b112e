// A picture that pans, zooms and can be searched. Python drew it; shapes carry the numbers of their calls and nodes.

import { readString } from "../core/blobs.js";
import { lastOf } from "../core/collections.js";
import { h, targetWithin } from "../core/dom.js";
import { finder } from "../core/finder.js";
import { Camera } from "./camera.js";
import { listenForGestures, zoomButtons } from "./camera_controls.js";

/** @import { KernelLinks, Mark, Marked } from "./links.js" */

const KEYS_HINT = "Picture. Arrow keys pan, plus and minus zoom, 0 fits. The table beside it lists the same kernels.";

/** @type {(shape: Element | null, name: "calls" | "nodes" | "ends") => number[]} */
const numbersOf = (shape, name) => shape?.getAttribute(`data-${name}`)?.split(" ").map(Number) ?? [];

/**
 * @param {string} blob
 * @param {KernelLinks} links
 * @param {Mark} mark
 * @returns {Promise<{ element: HTMLElement, show: Mark, open: () => void }>} Call `open` once it is in the page.
 */
export async function picture(blob, links, mark) {
  const svg = new DOMParser().parseFromString(await readString(blob), "image/svg+xml").documentElement;
  if (!(svg instanceof SVGSVGElement)) throw new Error("the picture is damaged");
  const stage = h("div.picture-stage", { tabindex: 0, role: "group", "aria-label": KEYS_HINT }, svg);
  const camera = new Camera(stage, svg);

  /** @param {Element | null} shape */
  function choose(shape) {
    const nodes = numbersOf(shape, "nodes").slice(0, 1);
    mark(nodes.length ? links.ofNodes(nodes) : links.ofCalls(numbersOf(shape, "calls").slice(0, 1)), stage);
  }

  listenForGestures(stage, camera, (press) => choose(targetWithin(press, "[data-nodes], [data-calls]")));
  const find = finder({
    label: "Find in the picture",
    placeholder: "Find a kernel, op, buffer or line",
    search: (needle) => markFound(svg, links, needle.trim()),
    show(shape) {
      if (!shape) return;
      camera.reveal(shape);
      choose(shape);
    },
  });
  return {
    element: h("div.picture", h("div.toolbar", find.elements, h("span.spacer"), zoomButtons(camera)), stage),
    open: () => camera.open(svg.querySelector(".node")),
    show(marked, origin) {
      const chosen = markChosen(svg, marked);
      if (chosen.length && origin !== stage)
        camera.reveal(chosen.find((shape) => camera.hasRoomFor(shape)) ?? lastOf(chosen));
    },
  };
}

/** @type {(svg: Element, marked: Marked) => Element[]} */
function markChosen(svg, { calls, nodes }) {
  const chosen = [...svg.querySelectorAll(".node, .cluster")].filter((shape) => {
    const holds =
      numbersOf(shape, "calls").some((call) => calls.has(call)) ||
      numbersOf(shape, "nodes").some((node) => nodes.has(node));
    return shape.classList.toggle("chosen", holds);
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
    const nodes = shape.matches(".node") ? links.nodesIn(links.ofCalls(numbersOf(shape, "calls"))) : [];
    const text = [shape.textContent, ...nodes.map(({ name }) => name)].join();
    return shape.classList.toggle("found", needle !== "" && text.toLowerCase().includes(needle));
  });
  svg.classList.toggle("searching", found.length > 0);
  return found;
}
