// Which part of a picture its stage shows.

import { clamp } from "../core/numbers.js";

const READABLE_SCALE = 0.75;
const MOST_SCALE = 3;
const MARGIN = 8;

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
    new ResizeObserver(() => this.#paint()).observe(stage);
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
   * At a scale that can be read. Of a shape that is too large for the stage, the corner that holds its name.
   * @param {Element} shape
   */
  reveal(shape) {
    const [box, frame] = [shape.getBoundingClientRect(), this.#stage.getBoundingClientRect()];
    const seen =
      box.left >= frame.left && box.right <= frame.right && box.top >= frame.top && box.bottom <= frame.bottom;
    if (seen && this.#scale >= READABLE_SCALE) return;
    const [was, scale] = [this.#scale, Math.max(this.#scale, READABLE_SCALE)];
    /** @type {(start: number, length: number, room: number) => number} */
    const middle = (start, length, room) => start / was + Math.min(length / was, (room - 2 * MARGIN) / scale) / 2;
    this.#scale = scale;
    this.#centre(
      this.#x + middle(box.left - frame.left, box.width, frame.width),
      this.#y + middle(box.top - frame.top, box.height, frame.height),
    );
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
