// Putting a note at the top of a dump that leaves the page.

/**
 * Code still compiles and JSON still parses. Of JSON, only an object has room for a note.
 * @param {string} text
 * @param {string} language
 * @param {string} note One line.
 */
export function textWithNote(text, language, note) {
  if (language !== "json") return `${language === "cpp" ? "//" : "#"} graphtrace: ${note}\n${text}`;
  return text.replace(/^\s*\{(?=\s*")/, (start) => `${start}"graphtrace": ${JSON.stringify(note)}, `);
}
