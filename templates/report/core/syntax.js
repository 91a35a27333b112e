// Colouring code, a line at a time. One grammar serves, since output code mixes Python, Triton and C++.

import { h } from "./dom.js";

const KEYWORDS =
  "and|as|assert|auto|class|const|def|del|elif|else|except|extern|for|from|if|import|in|is|lambda|not|or|" +
  "pass|raise|return|static_cast|try|void|while|with|yield";

const TOKEN = new RegExp(
  [
    // What an FX graph frees after each node is noise, like a comment.
    String.raw`(?<comment>(?:^|(?<=\s))(?:#|// ).*|;  (?:\w+ = )+None$)`,
    String.raw`(?<key>"[^"\\]*"(?=: ))`,
    String.raw`(?<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')`,
    String.raw`(?<keyword>\b(?:${KEYWORDS})\b)`,
    String.raw`(?<constant>\b(?:\d[\w.]*|None|True|False|null|true|false)\b)`,
    String.raw`(?<call>\b[A-Za-z_]\w*(?=(?:\.(?:default|Tensor|Scalar))?\())`,
  ].join("|"),
  "g",
);

/**
 * @param {string} text
 * @param {string} language
 */
export function colouredLine(text, language) {
  if (language === "text") return [text];
  const parts = [];
  let end = 0;
  for (const { 0: token, index, groups = {} } of text.matchAll(TOKEN)) {
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined);
    parts.push(text.slice(end, index), h(`span.token-${kind}`, token));
    end = index + token.length;
  }
  return [...parts, text.slice(end)];
}
