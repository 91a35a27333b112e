// Numbers and names, worded as in the terminal.

const numberFormat = new Intl.NumberFormat("en-US");
const formatNumber = (number) => numberFormat.format(number);
const formatCount = (number, noun) => `${formatNumber(number)} ${noun}${number === 1 ? "" : "s"}`;
const threeDigits = (number) => Number(number.toPrecision(3));

function formatShare(part, whole) {
  const percent = (100 * part) / (whole || 1);
  return percent > 0 && percent < 1 ? "<1%" : percent > 99 && percent < 100 ? ">99%" : `${Math.round(percent)}%`;
}

function formatDuration(ns) {
  if (ns == null) return "";
  const seconds = Math.round(ns / 1e9);
  if (seconds >= 3600) return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
  if (seconds >= 60) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  const [unit, size] = [
    ["s", 1e9],
    ["ms", 1e6],
    ["µs", 1e3],
  ].find(([, size]) => ns >= size * 0.9995) ?? ["ns", 1];
  return `${threeDigits(ns / size)} ${unit}`;
}

/** A moment of the run, with as many digits as it takes to tell moments `resolution` apart. */
function formatMoment(ns, resolution = 1e6) {
  const digits = clamp(Math.ceil(-Math.log10(resolution / 1e9) - 1e-9), 0, 9);
  const [whole, fraction] = (Math.abs(ns) / 1e9).toFixed(digits).split(".");
  const two = (number) => String(Math.floor(number)).padStart(2, "0");
  const sign = ns < 0 ? "−" : "";
  const tail = fraction ? `.${fraction}` : "";
  if (whole < 600) return `${sign}${whole}${tail} s`;
  return `${sign}${Math.floor(whole / 3600)}:${two((whole % 3600) / 60)}:${two(whole % 60)}${tail}`;
}

function formatBytes(bytes) {
  const [unit, size] = [
    ["GB", 1e9],
    ["MB", 1e6],
    ["kB", 1e3],
  ].find(([, size]) => bytes >= size * 0.9995) ?? ["B", 1];
  return `${threeDigits(bytes / size)} ${unit}`;
}

/** Such as "0, 2–7", from sorted numbers. */
function formatRanges(numbers, most = 4) {
  const runs = [];
  for (const number of numbers) {
    if (runs.at(-1)?.[1] === number - 1) runs.at(-1)[1] = number;
    else runs.push([number, number]);
  }
  const shown = runs
    .slice(0, most)
    .map(([from, to]) => (from === to ? from : `${from}${to - from > 1 ? "–" : ", "}${to}`));
  return shown.join(", ") + (runs.length > most ? ", …" : "");
}

const formatRanks = (numbers, most) => `rank${numbers.length === 1 ? "" : "s"} ${formatRanges(numbers, most)}`;
const baseName = (path) => path.split(/[/\\]/).at(-1);
const formatPlace = ({ file, line }) => (file ? baseName(file) : "") + (line == null ? "" : `:${line}`);
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most)}…` : text);
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
