// Where the parts worth reading begin in Inductor's output code. Lines count from 1.

/** @import { LineRange } from "./payload.js" */

const OWN_PART = /^(# kernel path|\w+ = async_compile\.|class Runner|def call\()/;
const MOST_LINES_OF_IMPORTS = 100;

/**
 * A Triton kernel stands after its imports, its helper functions and its settings.
 * @param {string[]} lines
 * @param {LineRange} definition
 */
export function kernelStart(lines, { first, last }) {
  const own = lines.slice(first - 1, last);
  const settings = own.findIndex((line) => line.startsWith("@triton_heuristics"));
  const kernel = own.findIndex((line, at) => at > settings && line.startsWith("@triton.jit"));
  return first + Math.max(kernel, 0);
}

/**
 * Past the two screens of imports with which all output code starts.
 * @param {string[]} lines
 */
export function firstOwnLine(lines) {
  const own = lines.slice(0, MOST_LINES_OF_IMPORTS).findIndex((line) => OWN_PART.test(line)) + 1;
  const first = lines.findIndex((line) => /^\w+ = async_compile\./.test(line)) + 1;
  if (!lines[first - 1]?.includes("async_compile.triton(")) return Math.max(own, 1);
  return kernelStart(lines, { first, last: lines.findIndex((line, at) => at >= first && line.startsWith("'''")) });
}
