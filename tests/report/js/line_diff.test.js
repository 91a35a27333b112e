import assert from "node:assert/strict";
import test from "node:test";
import { diffRows } from "../../../templates/report/core/line_diff.js";

let seed = 1;
const random = (below) => (seed = (seed * 48271) % 2147483647) % below;

/** Checks the rows for a text of `length` lines of so many `kinds` after five edits, and counts those that differ. */
function changedRows(length, kinds) {
  const before = Array.from({ length }, () => `${random(kinds)}`);
  const after = [...before];
  for (let edit = 0; edit < 5; edit++) after.splice(random(after.length + 1), random(2), `new ${edit}`);
  const rows = diffRows(before, after);
  assert.deepEqual(
    rows.flatMap(({ left }) => before[left] ?? []),
    before,
  );
  assert.deepEqual(
    rows.flatMap(({ right }) => after[right] ?? []),
    after,
  );
  assert.ok(rows.every(({ left, right, equal }) => !equal || before[left] === after[right]));
  return rows.filter(({ equal }) => !equal).length;
}

test("the diff keeps every line and finds small edits", () => {
  for (const [length, kinds] of [
    [0, 3],
    [1, 1],
    [40, 3],
    [300, 20],
    [6000, 5000],
    [30000, 1e9],
  ]) {
    assert.ok(changedRows(length, kinds) <= 10, `${length} lines`);
  }
});

test("with no unique line to anchor it, the diff is still short", () => {
  assert.ok(changedRows(5000, 40) < 50);
});
