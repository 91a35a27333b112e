"""What findings say, word for word but for the places in brackets."""

import re

import pytest

from tests.analyze.made_up import findings, loop

PASS = " model> model< "
FIVE = loop(f"{PASS} sync@0", 5)
WAITS = f"{FIVE} {PASS} sync@0? KILLED:9"
PLACE = re.compile(r" \([^()]*train.py:\d+\)")
TRAIN = loop(PASS, 6)


def late(step, slow, others=1):
    return [loop(step, 12)] * others + [loop(step, 4) + loop(slow, 8)]


# The kind, the ranks' scripts, how the fix begins, the sentence, and the details.
CASES = [
    (
        "hang",
        [WAITS, FIVE],
        "Make the branch",
        "At step 5, rank 1 exited after sync, while rank 0 waits in sync, because at step 5 rank 1 ended without "
        "running model, model backward and sync, unlike rank 0; no progress for 9 s.",
        ["rank 0: in sync at step 5 for 9 s", "rank 1: exited normally after sync at step 4"],
    ),
    (
        "hang",
        [WAITS, WAITS],
        "The cause is",
        "The job hangs at step 5: ranks 0, 1 wait in sync; no progress for 9 s.",
        ["ranks 0, 1: in sync at step 5 for 9 s"],
    ),
    (
        "hang",
        [f"{FIVE} KILLED:9"],
        "Look at what",
        "At step 4, rank 0 stopped after sync; no progress for 9 s.",
        ["rank 0: after sync at step 4 for 9 s"],
    ),
    (
        "hang",
        ["KILLED:2000"],
        "Look at what",
        "Rank 0 stopped before any graph ran; no progress for 33 min 20 s.",
        ["rank 0: before any graph ran for 33 min 20 s"],
    ),
    (
        "hang",
        [WAITS, f"{FIVE} {PASS} gather@1? KILLED:9"],
        "Make the branch",
        "At step 5, rank 1 entered gather and never returned, while rank 0 waits in sync; no progress for 9 s.",
        ["rank 0: in sync at step 5 for 9 s", "rank 1: in gather at step 5 for 9 s"],
    ),
    (
        "hang",
        [WAITS, WAITS, f"{FIVE} gather@0? KILLED:9"],
        "Make the branch",
        "At step 4, rank 2 entered gather and never returned, while ranks 0, 1 wait in sync in step 5; no progress "
        "for 9 s.",
        ["ranks 0, 1: in sync at step 5 for 9 s", "rank 2: in gather at step 4 for 9 s"],
    ),
    (
        "hang",
        [WAITS, WAITS, f"{FIVE} model> gather@1 model<? KILLED:9"],
        "Make the branch",
        "At step 5, rank 2 entered model backward and never returned, while ranks 0, 1 wait in sync, because at step "
        "5 rank 2 ran an extra gather, unlike ranks 0, 1; no progress for 9 s.",
        ["ranks 0, 1: in sync at step 5 for 9 s", "rank 2: in model backward at step 5 for 9 s"],
    ),
    (
        "crashed",
        [WAITS, f"{FIVE} model> ValueError:0"],
        "The traceback is",
        "Rank 1 raised ValueError after model at step 5; rank 0 stopped in sync.",
        ["rank 0: in sync at step 5 for 9 s", "rank 1: after model at step 5, then ValueError"],
    ),
    (
        "killed",
        [f"{FIVE} KeyboardInterrupt:0"],
        "",
        "The job was interrupted at step 4 while it was making progress: rank 0 stopped after sync.",
        ["rank 0: after sync at step 4, then KeyboardInterrupt"],
    ),
    (
        "killed",
        [f"{FIVE} model>? KILLED:0", f"{FIVE} model> model<? KILLED:0"],
        "",
        "The job was killed at step 5 while it was making progress: rank 0 stopped in model and rank 1 stopped in "
        "model backward.",
        ["rank 0: in model at step 5 for 1 ms", "rank 1: in model backward at step 5 for 1 ms"],
    ),
    ("raised", [loop("f g", 4, s2="f! g")], "", "f raised an exception on rank 0 at step 2.", []),
    (
        "raised",
        [loop("f g", 4, s1="f! g", s2="f! g")],
        "",
        "f raised an exception on rank 0 twice, first at step 1.",
        [],
    ),
    ("raised", ["f! f! " + loop("f g", 4)], "", "f raised an exception on rank 0 twice.", []),
    (
        "divergence",
        [loop("f g", 5), loop("f g", 5, s4="f")],
        "Look for a",
        "At step 4 (index 9), rank 1 skipped g, unlike rank 0.",
        ["rank 0: from index 9: g", "rank 1: no further graph"],
    ),
    (
        "divergence",
        [loop("f g", 5), loop("f g", 5, s2="g f")],
        "Look for a",
        "At step 2 (index 4), rank 1 changed the order to g then f, unlike rank 0; the ranks agree again afterwards.",
        ["rank 0: from index 4: f → g → f", "rank 1: from index 4: g → f → f"],
    ),
    (
        "divergence",
        [loop("f g", 5), loop("f g", 4)],
        "Look for a",
        "At step 4 (index 8), rank 1 ended without running f and g, unlike rank 0.",
        ["rank 0: from index 8: f → g", "rank 1: no further graph"],
    ),
    (
        "divergence",
        [loop("f g", 5), loop("f g", 5), loop("f g", 7)],
        "Look for a",
        "At step 5 (index 10), rank 2 ran an extra f × 2 and g × 2, unlike ranks 0, 1.",
        ["ranks 0, 1: no further graph", "rank 2: from index 10: f → g → f → g"],
    ),
    (
        "divergence",
        [*[loop("f g h", 5)] * 3, loop("f g h", 5, s2="f h"), loop("f g h", 5, s2="f x h")],
        "Look for a",
        "At step 2 (index 7), rank 3 skipped g and rank 4 ran x instead of g, unlike ranks 0-2; the ranks agree again"
        " afterwards.",
        ["ranks 0-2: from index 7: g → h", "rank 3: from index 7: h → f", "rank 4: from index 7: x → h"],
    ),
    (
        "divergence",
        ["g f " + loop("f g", 5), "f g " + loop("f g", 5)],
        "",
        "In the warm-up (index 0), rank 1 ran f then g but rank 0 ran g then f; the ranks agree again afterwards.",
        ["rank 1: from index 0: f → g → f", "rank 0: from index 0: g → f → f"],
    ),
    (
        "divergence",
        [loop(f"{PASS} log stats", 6), TRAIN],
        "",
        "Only rank 0 ran log and stats, 6 times, first at step 0 (index 2); rank 1 never did.",
        ["rank 1: from index 2: model → model backward", "rank 0: from index 2: log → stats"],
    ),
    (
        "divergence",
        [loop("a> a<", 3), loop("b> b<", 3)],
        "",
        "The usual step differs between ranks, as it does between pipeline stages: rank 0 ran a then a backward but "
        "rank 1 ran b then b backward.",
        [],
    ),
    (
        "divergence",
        [loop(f"{name} {name}_too", 3) for name in "abcd"],
        "",
        "The usual step differs between ranks, as it does between pipeline stages: rank 0 ran a then a_too, rank 1 "
        "ran b then b_too but 2 more.",
        ["rank 0 ran a then a_too", "rank 1 ran b then b_too", "rank 2 ran c then c_too", "rank 3 ran d then d_too"],
    ),
    (
        "divergence",
        [loop("f g", 6), loop("f g", 6), loop("f f g", 6)],
        "Look for a",
        "The usual step differs between ranks: ranks 0, 1 ran f then g but rank 2 ran f × 2 then g.",
        [],
    ),
    (
        "collective-mismatch",
        [FIVE, FIVE, loop(f"{PASS} sync@0", 5, s2=f"{PASS} gather@0")],
        "Every rank of",
        "Collective 2 of process group 0 cannot match at step 2: ranks 0, 1 issued all_reduce (sum) of f32[4] in sync"
        " but rank 2 issued all_gather of f32[4] in gather.",
        ["ranks 0, 1: 5 collectives on process group 0", "rank 2: 5 collectives on process group 0"],
    ),
    (
        "collective-mismatch",
        [loop("f sync@0", 5), loop("f sync@0", 5), loop("g mean@0", 4)],
        "Every rank of",
        "Rank 2 ended after 4 collectives on process group 0, so the all_reduce that ranks 0, 1 issued in sync at "
        "step 4 cannot match.",
        ["ranks 0, 1: 5 collectives on process group 0", "rank 2: 4 collectives on process group 0"],
    ),
    (
        "graph-mismatch",
        [loop("f", 3), loop("f#8", 3)],
        "",
        "f differs between ranks in its shapes at step 0, as with uneven batches: input f32[4] and relu f32[4] on "
        "rank 0 but input f32[8] and relu f32[8] on rank 1.",
        [],
    ),
    (
        "graph-mismatch",
        [loop("f", 3), loop("f#tanh", 3), loop("f#sin", 3)],
        "Compare the ranks'",
        "f differs between ranks in its ops at step 0: relu on rank 0 but tanh on rank 1, and 1 more variant.",
        ["rank 1: tanh", "rank 2: sin"],
    ),
    (
        "graph-mismatch",
        [loop("f", 2) + loop("f#tanh", 2), loop("f", 4)],
        "Compare the ranks'",
        "f differs between ranks in its ops at step 2: relu on rank 1 but tanh on rank 0.",
        [],
    ),
    (
        "graph-mismatch",
        [loop("f", 3), loop("f@0", 3)],
        "Compare the ranks'",
        "f differs between ranks in its ops at step 0: no all_reduce and wait_tensor on rank 0 but all_reduce and "
        "wait_tensor on rank 1.",
        [],
    ),
    (
        "straggler",
        late("f g sync@0", "f g+200 sync@0"),
        "Compare that rank's",
        "From step 4, rank 1 is about 200 ms late, inside g; rank 0 only waits, in sync.",
        ["rank 1: late in 8 steps from step 4, 1.6 s in all"],
    ),
    (
        "straggler",
        late("f g sync@0", "f +200 g sync@0", 2),
        "Look at what",
        "From step 4, rank 2 is about 200 ms late, outside any graph, between f and g; ranks 0, 1 only wait, in sync.",
        ["rank 2: late in 8 steps from step 4, 1.6 s in all"],
    ),
    (
        "straggler",
        late("f g |", "+200 f g |", 3) + late("f g |", "+200 f g |", 0),
        "Look at what",
        "From step 4, ranks 3, 4 are about 200 ms late, outside any graph, between g and f.",
        ["rank 3: late in 8 steps from step 4, 1.6 s in all", "rank 4: late in 8 steps from step 4, 1.6 s in all"],
    ),
    ("slow-step", [loop("f g", 9, s4="f g+9000")], "", "Step 4 took 9 s instead of 2.2 ms, spent inside g.", []),
    (
        "slow-step",
        [loop("f sync@0", 9), loop("f sync@0", 9, s4="f+9000 sync@0", s6="+8000 f sync@0")],
        "",
        "Step 4 took 9 s instead of 2.2 ms, spent by rank 1 inside f; also slow: step 6.",
        [],
    ),
    (
        "slow-step",
        [loop("f sync@0", 9, s4="f sync@0+9000")] * 2,
        "",
        "Step 4 took 9 s instead of 2.2 ms, spent inside sync.",
        [],
    ),
]


@pytest.mark.parametrize(("kind", "scripts", "fix", "message", "details"), CASES, ids=[case[0] for case in CASES])
def test_what_it_says(kind, scripts, fix, message, details):
    finding = next(finding for finding in findings(*scripts) if finding.kind == kind)
    assert [PLACE.sub("", text) for text in (finding.message, *finding.details)] == [message, *details]
    assert (finding.fix or "").split()[:3] == fix.split()
