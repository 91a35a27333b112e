// Keeping the keyboard's place while parts of the page are built anew.

/** @param {HTMLElement} element */
const nameOf = (element) => element.dataset.focus ?? element.ariaLabel;

/** @returns {HTMLElement | null} */
export function focusedControl() {
  const active = document.activeElement;
  return active instanceof HTMLElement && active !== document.body && active.checkVisibility() ? active : null;
}

/**
 * For a button that gives way to what it stands for. The focus goes to the box round it.
 * @param {HTMLElement} button
 * @param {() => void} replace
 */
export function replaceOnClick(button, replace) {
  button.addEventListener("click", () => {
    /** @type {HTMLElement | null} */
    const box = button.closest("[tabindex]");
    replace();
    box?.focus({ preventScroll: true });
  });
}

/**
 * If `control` had the focus and is gone, gives it to the control of the same name, or else to the first of `others`
 * that is shown.
 * @param {HTMLElement | null} control
 * @param {(HTMLElement | null)[]} others
 */
export function restoreFocus(control, ...others) {
  if (!control || focusedControl()) return;
  /** @type {NodeListOf<HTMLElement>} */
  const named = document.querySelectorAll("[data-focus], select");
  const twins = [...named].filter((each) => nameOf(each) === nameOf(control));
  [...twins, ...others].find((each) => each?.checkVisibility())?.focus({ preventScroll: true });
}
