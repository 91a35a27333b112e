import assert from "node:assert/strict";
import test from "node:test";
import { LaneSteps } from "../../../templates/report/timeline/lane_steps.js";
import { timeTracks } from "../../../templates/report/timeline/tracks.js";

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
    { bounds: [2, 5, 5, 8], changes: [0, 2, 5, 8], numbers: [-1, 0, 2, -1] },
    null,
  );
  const names = [101, 102, 104, 105, 107, 108].map((index) => steps.nameOfExecution(index));
  assert.deepEqual(names, ["warm-up", "step 0", "step 0", "step 2", "step 2", "step unknown"]);
});
