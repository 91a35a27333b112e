// Colouring code, a line at a time. One grammar serves, since output code mixes Python, Triton and C++.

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

function colouredLine(text, language) {
  if (language === "text") return [text];
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(TOKEN)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    parts.push(text.slice(end, match.index), h(`span.token-${kind}`, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}

/** JSON with one value a line. It works on the text, so that NaN and long integers stay as they were logged. */
function indentedJson(text, depth = 0) {
  const parts = [];
  const newLine = () => `\n${"  ".repeat(clamp(depth, 0, 40))}`;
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
    } else if ("[{".includes(letter)) parts.push(letter, (depth++, newLine()));
    else if ("]}".includes(letter)) parts.push((depth--, newLine()), letter);
    else if (letter === ",") parts.push(letter, newLine());
    else if (letter === ":") parts.push(": ");
    else if (letter > " " || (letter === "\n" && depth === 0)) parts.push(letter);
  }
  return parts.join("");
}

/** PyTorch logs its configs as JSON in a string. */
function innerJson(literal, depth) {
  if (!literal.startsWith('"{\\"')) return literal;
  try {
    return indentedJson(JSON.parse(literal), depth);
  } catch {
    return literal;
  }
}

/** Text that is JSON in name only, or that is cut short, is better left alone. */
const looksLikeJson = (dump, text) => dump.language === "json" && /^\s*[[{]/.test(text) && /[\]}]\s*$/.test(text);

async function readableText(dump) {
  const text = await dumpText(dump);
  return looksLikeJson(dump, text) ? indentedJson(text) : text;
}
