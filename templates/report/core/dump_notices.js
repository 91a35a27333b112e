// Saying where a report's dumps are missing, or are not as PyTorch logged them.

import { notice } from "./cards.js";
import { run } from "./run.js";

/** @import { Rank } from "./rank.js" */

/** @param {Rank} rank */
export function whyNoDumps({ number, complete }) {
  if (!run.hasDumps) return notice("This report was made with --no-dumps, so it holds no model code.");
  if (complete) return null;
  return notice(
    `Rank ${number}'s dumps were left out for size.`,
    `graphtrace render PATH --ranks ${number} -o rank${number}.html`,
  );
}

/**
 * A sentence that says so, if masking changed any of `texts`.
 * @param {string[]} texts
 */
export function maskWarning(texts) {
  const { mask } = run;
  if (!mask || !texts.some((text) => text.includes(mask))) return null;
  return `This text is not as logged: what looked like a secret reads ${mask}. For the original, render the report with --keep-secrets.`;
}

/** @param {string[]} texts */
export function maskNotice(texts) {
  const warning = maskWarning(texts);
  if (!warning) return null;
  const element = notice(warning);
  element.classList.add("masked");
  return element;
}
