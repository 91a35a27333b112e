// Undoes the binary packing of blobs.py (columns of numbers) and texts.py (texts that share their lines).

import { lastOf } from "./collections.js";

export const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** @param {Uint8Array} bytes */
export function unpackColumns(bytes) {
  const [length, count] = new Uint32Array(bytes.buffer, 0, 2);
  let at = 8;
  return Array.from({ length: count }, () => {
    const column = new Float64Array(length);
    for (let planes = bytes[at++], weight = 1; planes > 0; planes--, weight *= 256) {
      for (let row = 0; row < length; row++) column[row] += bytes[at++] * weight;
    }
    for (let row = 0; row < length; row++) column[row] = column[row] % 2 ? -(column[row] + 1) / 2 : column[row] / 2;
    return column;
  });
}

/** Each text is a list of slices of the pack's distinct lines. */
export class TextPack {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    const numbers = new Int32Array(bytes.buffer, 0, bytes.length >> 2);
    let at = 1;
    /** @param {number} count */
    const take = (count) => numbers.subarray(at, (at += count));
    this.firstSlices = take(numbers[0] + 1);
    this.starts = take(lastOf(this.firstSlices));
    this.lengths = take(lastOf(this.firstSlices));
    this.lines = bytes.subarray(4 * at);
    for (let slice = 1; slice < this.starts.length; slice++) {
      this.starts[slice] += this.starts[slice - 1] + this.lengths[slice - 1];
    }
  }

  /** @param {number} position */
  text(position) {
    const { firstSlices, starts, lengths, lines } = this;
    const [first, end] = [firstSlices[position], firstSlices[position + 1]];
    const bytes = new Uint8Array(lengths.subarray(first, end).reduce((total, length) => total + length, 0));
    for (let slice = first, at = 0; slice < end; at += lengths[slice++]) {
      bytes.set(lines.subarray(starts[slice], starts[slice] + lengths[slice]), at);
    }
    return utf8.decode(bytes);
  }
}
