// A canvas that is sharp on any screen, and that follows its size and the theme.

import { forgetPalette, palette } from "./palette.js";

/** @typedef {(context: CanvasRenderingContext2D, width: number, height: number) => void} Draw */

/** @type {WeakMap<HTMLCanvasElement, LiveCanvas>} */
const owners = new WeakMap();

export class LiveCanvas {
  #draw;
  #requested = false;

  /**
   * @param {HTMLCanvasElement} element
   * @param {Draw} draw
   */
  constructor(element, draw) {
    this.element = element;
    this.#draw = draw;
    owners.set(element, this);
    new ResizeObserver(() => this.#paint()).observe(element);
  }

  /** In the next frame, however often it is asked for. */
  redraw() {
    if (!this.#requested) requestAnimationFrame(() => this.#paint());
    this.#requested = true;
  }

  #paint() {
    this.#requested = false;
    const canvas = this.element;
    const { clientWidth: width, clientHeight: height } = canvas;
    const context = width && height && canvas.getContext("2d");
    if (!context) return;
    const [across, down] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
    if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
    context.setTransform(across / width, 0, 0, down / height, 0, 0);
    context.clearRect(0, 0, width, height);
    context.font = palette().font;
    context.textBaseline = "middle";
    this.#draw(context, width, height);
  }
}

export function repaintInNewTheme() {
  forgetPalette();
  for (const canvas of document.querySelectorAll("canvas")) owners.get(canvas)?.redraw();
}
