// The one tooltip, which follows the pointer over canvases.

import { fill, h } from "./dom.js";
import { clamp } from "./numbers.js";

/** @import { Child } from "./dom.js" */

const box = h("div.tooltip", { role: "tooltip", hidden: true });

/**
 * @param {MouseEvent} event
 * @param {Child} content
 */
export function showTooltip({ clientX, clientY }, content) {
  if (!box.isConnected) document.body.append(box);
  fill(box, content).hidden = false;
  const below = clientY + 18 + box.offsetHeight < innerHeight;
  box.style.left = `${clamp(clientX + 12, 0, innerWidth - box.offsetWidth - 20)}px`;
  box.style.top = `${below ? clientY + 18 : clientY - box.offsetHeight - 10}px`;
}

export function hideTooltip() {
  box.hidden = true;
}
