// Numbers and names, worded as in the terminal.

import { lastOf } from "./collections.js";
import { clamp } from "./numbers.js";

/** @typedef {{ file: string | null, line: number | null }} FileAndLine */

const TIME_UNITS = { s: 1e9, ms: 1e6, µs: 1e3, ns: 1 };
const SIZE_UNITS = { GB: 1e9, MB: 1e6, kB: 1e3, B: 1 };
const numberFormat = new Intl.NumberFormat("en-US");

/** @param {number} number */
export const formatNumber = (number) => numberFormat.format(number);

/** @type {(number: number, noun: string) => string} */
export const formatCount = (number, noun) => `${formatNumber(number)} ${noun}${number === 1 ? "" : "s"}`;

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  const percent = (100 * part) / (whole || 1);
  if (percent > 0 && percent < 1) return "<1%";
  return percent > 99 && percent < 100 ? ">99%" : `${Math.round(percent)}%`;
}

/**
 * @param {number} amount
 * @param {Record<string, number>} units The largest first.
 */
function inLargestUnit(amount, units) {
  const sizes = Object.entries(units);
  const [unit, size] = sizes.find(([, size]) => amount >= size * 0.9995) ?? lastOf(sizes);
  return `${Number((amount / size).toPrecision(3))} ${unit}`;
}

/** @param {number | null} ns */
export function formatDuration(ns) {
  if (ns === null) return "";
  const seconds = Math.round(ns / 1e9);
  if (seconds >= 3600) return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
  if (seconds >= 60) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return inLargestUnit(ns, TIME_UNITS);
}

/** @param {number} bytes */
export const formatBytes = (bytes) => inLargestUnit(bytes, SIZE_UNITS);

/** @param {number} number */
const twoDigits = (number) => String(Math.floor(number)).padStart(2, "0");

/**
 * A moment of the run, with as many digits as it takes to tell moments `resolution` apart.
 * @param {number} ns
 */
export function formatMoment(ns, resolution = 1e6) {
  const digits = clamp(Math.ceil(-Math.log10(resolution / 1e9) - 1e-9), 0, 9);
  const [whole, fraction] = (Math.abs(ns) / 1e9).toFixed(digits).split(".");
  const seconds = Number(whole);
  const sign = ns < 0 ? "−" : "";
  const tail = fraction ? `.${fraction}` : "";
  if (seconds < 600) return `${sign}${whole}${tail} s`;
  return `${sign}${Math.floor(seconds / 3600)}:${twoDigits((seconds % 3600) / 60)}:${twoDigits(seconds % 60)}${tail}`;
}

/**
 * Such as "0, 2–7".
 * @param {number[]} numbers Sorted.
 */
export function formatRanges(numbers, most = 4) {
  /** @type {{ from: number, to: number }[]} */
  const ranges = [];
  for (const number of numbers) {
    if (ranges.at(-1)?.to === number - 1) lastOf(ranges).to = number;
    else ranges.push({ from: number, to: number });
  }
  const shown = ranges
    .slice(0, most)
    .map(({ from, to }) => (from === to ? from : `${from}${to - from > 1 ? "–" : ", "}${to}`));
  return shown.join(", ") + (ranges.length > most ? ", …" : "");
}

/** @type {(numbers: number[], most?: number) => string} */
export const formatRanks = (numbers, most) => `rank${numbers.length === 1 ? "" : "s"} ${formatRanges(numbers, most)}`;

/** @param {string} path */
export const baseName = (path) => lastOf(path.split(/[/\\]/));

/** @param {FileAndLine} place */
export const formatPlace = ({ file, line }) => (file ? baseName(file) : "") + (line === null ? "" : `:${line}`);

/** @type {(text: string, most: number) => string} */
export const shortened = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * Dynamo gives the rest of a function after a graph break a name of its own.
 * @param {string} name
 */
export const usersName = (name) => name.replace(/^(?:torch_dynamo_resume_in_)+(.+?)(?:_at_\d+)+$/, "$1");
