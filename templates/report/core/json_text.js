// Indenting JSON. It works on the text, so that NaN and long integers stay as they were logged.

import { clamp } from "./numbers.js";

/**
 * Text that is JSON in name only, or that is cut short, is better left alone.
 * @type {(language: string, text: string) => boolean}
 */
export const looksLikeJson = (language, text) =>
  language === "json" && /^[[{]/.test(text.trimStart()) && /[\]}]/.test(text.trimEnd().slice(-1));

/**
 * One value a line.
 * @param {string} text
 * @param {Partial<Record<string, string>>} fileNames By the numbers that stand for them in PyTorch's stacks.
 */
export function indentedJson(text, fileNames = {}) {
  return indented(text, 0).replace(/^( *"filename": )(\d+)(?=,?$)/gm, (whole, key, number) =>
    fileNames[number] ? key + JSON.stringify(fileNames[number]) : whole,
  );
}

/**
 * @param {string} text
 * @param {number} depth
 * @returns {string}
 */
function indented(text, depth) {
  const parts = [];
  /** @param {number} level */
  const newLine = (level) => `\n${"  ".repeat(clamp(level, 0, 40))}`;
  const plainList = /\[[^[\]{}"]{0,200}\]|\{\s*\}/y;
  for (let at = 0; at < text.length; at++) {
    const letter = text[at];
    plainList.lastIndex = at;
    if (letter === '"') {
      const start = at;
      for (at++; at < text.length && text[at] !== '"'; at++) if (text[at] === "\\") at++;
      parts.push(innerJson(text.slice(start, at + 1), depth));
    } else if ("[{".includes(letter) && plainList.test(text)) {
      parts.push(text.slice(at, plainList.lastIndex).replace(/\s/g, "").replaceAll(",", ", "));
      at = plainList.lastIndex - 1;
    } else if ("[{".includes(letter)) parts.push(letter, newLine(++depth));
    else if ("]}".includes(letter)) parts.push(newLine(--depth), letter);
    else if (letter === ",") parts.push(letter, newLine(depth));
    else if (letter === ":") parts.push(": ");
    else if (letter > " " || (letter === "\n" && depth === 0)) parts.push(letter);
  }
  return parts.join("");
}

/**
 * PyTorch logs its configs as JSON in a string.
 * @param {string} literal
 * @param {number} depth
 */
function innerJson(literal, depth) {
  if (!literal.startsWith('"{\\"')) return literal;
  try {
    return indented(JSON.parse(literal), depth);
  } catch {
    return literal;
  }
}
