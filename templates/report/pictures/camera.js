// Which part of a picture its stage shows.

import { clamp } from "../core/numbers.js";

const READABLE_SCALE = 0.75;
const MOST_SCALE = 3;

export class Camera {
  #stage;
  #svg;
  #width;
  #height;
  // The point of the picture at the stage's top left corner.
  #x = 0;
  #y = 0;
  #scale = 1;

  /**
   * @param {HTMLElement} stage
   * @param {SVGSVGElement} svg
   */
  constructor(stage, svg) {
    this.#stage = stage;
    this.#svg = svg;
    this.#width = svg.viewBox.baseVal.width;
    this.#height = svg.viewBox.baseVal.height;
    svg.setAttribute("width", "100%");
    svg.setAttribute("height", "100%");
  }

  /**
   * Shows all of the picture if that can be read, else its beginning.
   * @param {Element | null} first
   */
  open(first) {
    const { clientWidth, clientHeight } = this.#stage;
    this.fit();
    if (this.#scale < READABLE_SCALE) {
      this.zoom(clamp(clientWidth / this.#width, READABLE_SCALE, 1) / this.#scale);
      if (first && this.#width * this.#scale > clientWidth + 1) this.reveal(first);
      if (this.#height * this.#scale > clientHeight) this.pan(0, this.#y * this.#scale);
    }
    new ResizeObserver(() => this.#paint()).observe(this.#stage);
  }

  /**
   * The point `left` and `top` pixels into the stage stays put.
   * @param {number} factor
   */
  zoom(factor, left = this.#stage.clientWidth / 2, top = this.#stage.clientHeight / 2) {
    const next = clamp(this.#scale * factor, this.#fittingScale() / 2, MOST_SCALE);
    this.#x += left / this.#scale - left / next;
    this.#y += top / this.#scale - top / next;
    this.#scale = next;
    this.#paint();
  }

  /**
   * @param {number} right
   * @param {number} down
   */
  pan(right, down) {
    this.#x -= right / this.#scale;
    this.#y -= down / this.#scale;
    this.#paint();
  }

  fit() {
    this.#scale = this.#fittingScale();
    this.#centre(this.#width / 2, this.#height / 2);
  }

  /**
   * At a scale that can be read.
   * @param {Element} shape
   */
  hasRoomFor(shape) {
    const { width, height } = shape.getBoundingClientRect();
    const growth = Math.max(1, READABLE_SCALE / this.#scale);
    return width * growth <= this.#stage.clientWidth && height * growth <= this.#stage.clientHeight;
  }

  /** @param {Element} shape */
  reveal(shape) {
    const [box, frame] = [shape.getBoundingClientRect(), this.#stage.getBoundingClientRect()];
    const seen =
      box.left >= frame.left && box.right <= frame.right && box.top >= frame.top && box.bottom <= frame.bottom;
    if (seen && this.#scale >= READABLE_SCALE) return;
    const x = this.#x + (box.left + box.width / 2 - frame.left) / this.#scale;
    const y = this.#y + (box.top + box.height / 2 - frame.top) / this.#scale;
    this.#scale = Math.max(this.#scale, READABLE_SCALE);
    this.#centre(x, y);
  }

  #fittingScale() {
    return Math.min(1, this.#stage.clientWidth / this.#width, this.#stage.clientHeight / this.#height);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  #centre(x, y) {
    this.#x = x - this.#stage.clientWidth / this.#scale / 2;
    this.#y = y - this.#stage.clientHeight / this.#scale / 2;
    this.#paint();
  }

  #paint() {
    const [wide, high] = [this.#stage.clientWidth / this.#scale, this.#stage.clientHeight / this.#scale];
    if (!wide || !high) return;
    // Some of the picture always stays in sight.
    this.#x = clamp(this.#x, -wide * 0.9, this.#width - wide * 0.1);
    this.#y = clamp(this.#y, -high * 0.9, this.#height - high * 0.1);
    this.#svg.setAttribute("viewBox", `${this.#x} ${this.#y} ${wide} ${high}`);
  }
}
