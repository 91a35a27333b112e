import assert from "node:assert/strict";
import test from "node:test";
import { LaneSteps } from "../../../templates/report/timeline/lane_steps.js";
import { OrderColumns } from "../../../templates/report/timeline/order_columns.js";
import { flatTrack, timeTracks } from "../../../templates/report/timeline/tracks.js";

test("a call that starts inside another goes on a later track", () => {
  const tracks = timeTracks({ indexes: [0, 1, 2, 3], starts: [0, 10, 20, 99], ends: [100, 50, 30, 120] }, 2);
  const indexes = tracks.map(({ length, index }) => Array.from({ length }, (_, bar) => index(bar)));
  assert.deepEqual(indexes, [[0, 3], [1], [2]]);
  assert.equal(tracks[0].covered(2), 121);
});

test("an execution's step is the one that the analysis gave it", () => {
  const steps = new LaneSteps(
    { first: 0 },
    100,
    { bounds: [2, 5, 5, 8], columns: [], changes: [0, 2, 5, 8], numbers: [-1, 0, 2, -1] },
    null,
  );
  const names = [101, 102, 104, 105, 107, 108].map((index) => steps.nameOfExecution(index));
  assert.deepEqual(names, ["warm-up", "step 0", "step 0", "step 2", "step 2", "step unknown"]);
});

test("an event hides those that began before it, and no event is lost", () => {
  let seed = 1;
  const random = (most) => (seed = (seed * 48271) % 2147483647) % most;
  for (let round = 0; round < 200; round++) {
    const starts = Array.from({ length: 8 }, () => random(30)).sort((one, other) => one - other);
    const ends = starts.map((start) => start + random(15));
    const track = flatTrack({ starts, ends }, () => true);
    const bars = Array.from({ length: track.length }, (_, bar) => bar);
    for (let time = 0.5; time < 45; time++) {
      const top = starts.findLastIndex((start, at) => start < time && time < ends[at]);
      const drawn = bars.filter((bar) => track.start(bar) < time && time < track.end(bar)).map(track.index);
      assert.deepEqual(drawn, top < 0 ? [] : [top]);
    }
    assert.equal(new Set(bars.map(track.index)).size, 8);
  }
});

test("a column in a gap leads to the next execution", () => {
  const columns = new OrderColumns([2, 4], [1, 4]);
  const indexes = [0, 1, 2, 3, 4, 5, 7.9, 8, 9].map((column) => columns.indexAt(column));
  assert.deepEqual(indexes, [0, 1, 2, 2, 3, 4, 4, 4, 5]);
  assert.deepEqual(columns.gapBefore(4), { from: 5, to: 8 });
});
