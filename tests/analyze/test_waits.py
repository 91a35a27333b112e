"""How a job ended, from who waits for whom. test_hang_sweep.py plants faults at random; these pin the rules."""

from dataclasses import replace

import pytest

import graphtrace
from tests.analyze.made_up import brief
from tests.analyze.recorded_endings import BARRIER, SAVE, STEP, diagnosis, training, verdict
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import FOREVER, Call, Compiling, Die, Fetch, Freeze, Raise, Run, Wait, Work
from tests.analyze.simulated_records import PROBES, lose_events

STUCK_LOADER = training({1: [Fetch(FOREVER)]})


def hangs_are_checked(found):
    return any(line.startswith("hangs") for line in found.checked)


@pytest.mark.parametrize("ending", ["killed", "timeout", "alone", "running"])
def test_one_sentence_however_the_job_ended(ending):
    found = diagnosis(STUCK_LOADER, ending=ending)
    hang, *effects = found.findings
    assert brief(hang) == ("hang", "error", [1], 7) and hangs_are_checked(found)
    assert hang.message.startswith("At step 7, rank 1 has been in Tokens.__getitem__ (data.py:42) for ")
    assert hang.message.endswith(" s; ranks 0, 2 wait for it in all_reduce, from backward (train.py:61).")
    assert [line.partition(" at ")[0] for line in hang.details] == ["rank 1", "ranks 0, 2"]
    failed = ending in ("timeout", "alone")
    assert [(effect.kind, effect.ranks, effect.cause) for effect in effects] == [("crashed", [], hang)] * failed


def test_waiting_is_transitive():
    def stage(rank):
        take = [Call("recv", peer=rank - 1)] if rank else [Fetch()]
        step = [*take, Run("block"), *[Call("send", peer=rank + 1)] * (rank < 3)]
        return [*step * 4, *[Fetch(FOREVER)] * (rank == 0), *step]

    hang = verdict(stage, 4)
    assert hang.ranks == [0]
    assert hang.message.endswith("rank 1 waits for it in recv from rank 0 (train.py:61), and ranks 2, 3 wait in turn.")


def test_past_a_gap():
    hang = graphtrace.diagnose(lose_events(simulate(STUCK_LOADER, 3), 1, 8, 21)).findings[0]
    assert brief(hang) == ("hang", "error", [1], 7)


def test_a_cycle_is_a_deadlock_and_names_no_one():
    hang = verdict(lambda rank: [Call("recv", peer=1 - rank), Call("send", peer=1 - rank)], 2)
    assert (hang.kind, hang.ranks) == ("hang", []) and "wait for each other" in hang.message


def test_an_open_receive_does_not_make_a_stuck_rank_wait():
    posted = [Call("recv", peer=0, wait=False, line=30), Work(FOREVER), Wait()]
    assert brief(verdict(training({1: posted}, [*BARRIER, Call("send", peer=1)]), 2))[:3] == ("hang", "error", [1])


@pytest.mark.parametrize(
    ("options", "meaning"),
    [
        ({"ending": "running"}, "its process exists"),
        ({"ending": "timeout", "skew_ms": 60_000}, "its connections stayed open"),
        ({"backend": "nccl"}, "frozen or dead"),
    ],
)
def test_a_silent_rank_is_called_no_more_than_the_facts_show(options, meaning):
    hang = verdict(training({1: [Freeze()]}), **options)
    assert (hang.kind, hang.ranks) == ("hang", [1]) and meaning in hang.message


def test_a_death_is_told_by_the_errors_of_its_peers():
    died, effect = diagnosis(training({1: [Die()]})).findings
    assert (died.kind, died.ranks, effect.cause) == ("died", [1], died)
    assert effect.message == "Ranks 0, 2 lost a peer and raised RuntimeError."


def test_an_exception_has_its_message_and_place():
    crash, effect = diagnosis(training({2: [Raise("KeyError", "no such label")]})).findings
    assert crash.message == "After step 6, rank 2 raised KeyError in main (train.py:72): no such label."
    assert effect.cause is crash and "label" not in effect.without_code().cause.message


def test_a_rank_that_leaves_early():
    cause, *effects = diagnosis(lambda rank: STEP * (7 if rank == 1 else 9)).findings
    assert (cause.kind, cause.ranks) == ("collective-mismatch", [1])
    assert effects and all(effect.cause is cause for effect in effects)


def test_of_two_ranks_the_one_that_leaves_the_usual_order_is_odd():
    assert verdict(training({0: BARRIER}), 2).ranks == [0]
    assert verdict(lambda rank: [*(*STEP, *BARRIER) * 4, *STEP, *BARRIER * rank, *STEP], 2).ranks == [0]
    assert verdict(lambda rank: [*STEP * 3, *BARRIER] * 2 + [*STEP * 3, *BARRIER * rank, *STEP], 2).ranks == [0]
    assert verdict(lambda rank: [Call("barrier" if rank else "broadcast")], 2).ranks == []


def test_ranks_that_wait_for_a_compile():
    program = training({0: [Compiling("head", 50, "hit")], 1: [Compiling("head", FOREVER)]})
    live, ended = (verdict(program, 2, ending=ending, wait_s=60) for ending in ("running", "timeout"))
    assert (live.kind, live.ranks, ended.kind, ended.ranks) == ("running", [], "hang", [1])
    for finding in live, ended:
        assert "compile of head" in finding.message
        assert "rank 1 missed the compile cache, while rank 0 hit it" in finding.message


def test_a_checkpoint_is_no_hang_while_it_goes_on_or_afterwards():
    live = diagnosis(training({0: SAVE}, BARRIER), ending="running", wait_s=60)
    assert [finding.kind for finding in live.findings] == ["running"] and not hangs_are_checked(live)
    assert "in save (train.py:80); ranks 1, 2 wait for it in barrier (train.py:81), for " in live.findings[0].message
    done = diagnosis(training({0: [Work(60_000, 80, "save"), *BARRIER]}, BARRIER))
    assert all(finding.severity == "info" for finding in done.findings) and hangs_are_checked(done)


def test_a_long_evaluation_on_one_rank_is_a_hang_only_if_the_wait_times_out():
    program = training({0: [Fetch(line=65), Run("block", 500)] * 100})
    assert verdict(program, at_ms=40_000).kind == "killed"
    trace = simulate(training({0: [*[Fetch(line=65), Run("block", 500)] * 100, Work(FOREVER)]}), 3, ending="timeout")
    hang = graphtrace.diagnose(trace).findings[0]
    assert (hang.kind, hang.ranks) == ("hang", [0]) and "still at work" in hang.message


@pytest.mark.parametrize("ending", ["killed", "running"])
def test_a_lone_process_is_stuck_only_inside_its_loop(ending):
    def kind(*actions):
        found = diagnosis(lambda _: actions, 1, ending=ending, wait_s=1000)
        assert hangs_are_checked(found) == (found.findings[0].kind == "hang")
        return found.findings[0].kind

    assert kind(*STEP * 5, Fetch(FOREVER)) == kind(*STEP * 5, Fetch(), Work(FOREVER, 52)) == "hang"
    assert kind(*STEP * 5, Work(FOREVER, 99)) == kind(*[Run("serve")] * 5, Work(FOREVER, 5)) == ending


def test_a_server_whose_ranks_wait_to_be_handed_a_request_is_idle():
    def program(rank):
        return [*[Call("broadcast"), Run("serve")] * 5, *[Work(FOREVER)] * (rank == 0), Call("broadcast")]

    assert verdict(program, ending="running", wait_s=1000).kind == "running"


def test_no_one_is_blamed_for_a_rank_without_a_log():
    hang = verdict(STUCK_LOADER, missing=[1])
    assert (hang.kind, hang.ranks) == ("hang", []) and "does not say where rank 1 stood" in hang.message


def test_eager_collectives_are_checked_where_their_probe_was_on():
    def unchecked(trace):
        return [line for line in graphtrace.diagnose(trace).not_checked if line.startswith("eager collectives")]

    assert unchecked(simulate(training({}), 2)) == []
    assert unchecked(simulate(training({}), 2, probes=PROBES - {"collectives"})) != []


def test_calls_that_differ_are_an_error_though_they_returned():
    trace = simulate(training({}), 3)
    sites = trace.ranks[2].timeline.sites
    sites[:] = [replace(s, collective=replace(s.collective, reduce_op="max")) if s.collective else s for s in sites]
    assert [*map(brief, graphtrace.diagnose(trace).findings)] == [("collective-mismatch", "error", [2], 0)]
