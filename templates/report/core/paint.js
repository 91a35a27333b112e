// Boxes, labels and signs on a canvas.

import { lastOf } from "./collections.js";
import { shortened } from "./format.js";
import { firstIndex } from "./numbers.js";

/** @typedef {CanvasRenderingContext2D} Context */
/** @typedef {(context: Context, colour: string, x: number, y: number, width: number, height: number) => void} PaintArea */

/** @type {PaintArea} */
export function paintBox(context, colour, x, y, width, height) {
  context.fillStyle = colour;
  context.fillRect(x, y, width, height);
}

/** @type {PaintArea} */
export function paintHatching(context, colour, x, y, width, height) {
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

/**
 * Points down from (x, y), or up if `height` is negative.
 * @type {(context: Context, colour: string, x: number, y: number, height: number) => void}
 */
export function paintTriangle(context, colour, x, y, height) {
  context.beginPath();
  context.moveTo(x - 0.7 * height, y);
  context.lineTo(x + 0.7 * height, y);
  context.lineTo(x, y + height);
  context.fillStyle = colour;
  context.fill();
}

/**
 * Writes the first of `texts` that fits in `room`, or else the start of the last.
 * @type {(context: Context, colour: string, texts: string[], x: number, y: number, room: number) => void}
 */
export function paintLabel(context, colour, texts, x, y, room) {
  if (room < 14) return;
  /** @param {string} text */
  const fits = (text) => context.measureText(text).width <= room;

  function startOfLast() {
    const last = shortened(lastOf(texts), 200);
    const length = firstIndex(last.length, (length) => !fits(`${last.slice(0, length + 1)}…`));
    return length > 4 ? `${last.slice(0, length)}…` : "";
  }

  context.fillStyle = colour;
  context.fillText(texts.find((text) => text.length < room && fits(text)) ?? startOfLast(), x, y);
}
