// Giving a picture the whole window. A modal dialog keeps the focus inside, and closes on Esc.

import { h } from "../core/dom.js";

/**
 * @param {HTMLElement} content Moves into the dialog, and back.
 * @param {(enlarged: boolean) => void} onChange
 */
export function enlargeable(content, onChange) {
  const dialog = h("dialog.enlarged", { "aria-label": "Picture" });
  const element = h("div.picture", content, dialog);
  const button = h("button", { onclick: () => (dialog.open ? dialog.close() : enlarge()) }, "Enlarge");

  function enlarge() {
    dialog.append(content);
    dialog.showModal();
    changed();
  }

  function changed() {
    button.textContent = dialog.open ? "Back (Esc)" : "Enlarge";
    button.focus({ preventScroll: true });
    onChange(dialog.open);
  }

  dialog.addEventListener("close", () => {
    element.prepend(content);
    changed();
  });
  // The page's own Esc would close the panel too.
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  return { element, button, enlarge };
}
