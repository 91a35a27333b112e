import assert from "node:assert/strict";
import test from "node:test";
import {
  formatBytes,
  formatDuration,
  formatMoment,
  formatRanges,
  formatShare,
} from "../../../templates/report/core/format.js";
import { indentedJson, looksLikeJson } from "../../../templates/report/core/json_text.js";
import { textWithNote } from "../../../templates/report/core/text_with_note.js";

test("an amount that rounds up takes the next unit", () => {
  assert.deepEqual([0, 999_400, 999_600, 59.6e9, 3600e9].map(formatDuration), [
    "0 ns",
    "999 µs",
    "1 ms",
    "1 min 0 s",
    "1 h 0 min",
  ]);
  assert.deepEqual([0, 999, 999_600].map(formatBytes), ["0 B", "999 B", "1 MB"]);
});

test("a share is never rounded to none or all", () => {
  assert.deepEqual(
    [0, 1, 999, 1000].map((part) => formatShare(part, 1000)),
    ["0%", "<1%", ">99%", "100%"],
  );
});

test("a moment has the digits that its resolution needs", () => {
  assert.equal(formatMoment(-1.2345e9, 1e7), "−1.23 s");
  assert.equal(formatMoment(3725e9, 1e9), "1:02:05");
});

test("numbers in a row become a range", () => {
  assert.equal(formatRanges([0, 2, 3, 5, 6, 7, 9], 3), "0, 2, 3, 5–7, …");
});

test("indenting changes no value", () => {
  const value = { text: 'a, "b": {c}\\', list: [1, [2, {}], { deep: null }] };
  assert.deepEqual(JSON.parse(indentedJson(JSON.stringify(value))), value);
  assert.ok(!looksLikeJson("json", '{"cut": "sho'));
});

test("a note leaves code and JSON valid", () => {
  assert.equal(textWithNote("int x;", "cpp", "Mind."), "// graphtrace: Mind.\nint x;");
  assert.deepEqual(JSON.parse(textWithNote('{\n "a": 1}', "json", 'A "b".')), { graphtrace: 'A "b".', a: 1 });
  assert.equal(textWithNote("[1]", "json", "Mind."), "[1]");
});
