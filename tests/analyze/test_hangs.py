import dataclasses

import pytest

import graphtrace
from graphtrace.model import Compile, CompileId, Span
from tests.analyze.made_up import MS, brief, findings, loop, made_up

PASS = " model> model< "
FIVE = loop(f"{PASS} sync@0", 5)
WAITS = f"{FIVE} {PASS} sync@0? KILLED:9"
EAGER = loop(f"{PASS} |", 5)


def verdict(*scripts, **options):
    return findings(*scripts, **options)[0]


@pytest.mark.parametrize("size", [2, 3, 8])
@pytest.mark.parametrize("seconds", [0, 9])
def test_the_rank_that_entered_another_collective_is_blamed(size, seconds):
    for culprit in (0, size - 1):
        scripts = [f"{FIVE} {PASS} sync@0? KILLED:{seconds}"] * size
        scripts[culprit] = f"{FIVE} {PASS} gather@1? KILLED:{seconds}"
        finding = verdict(*scripts)
        assert (*brief(finding), finding.index) == ("hang", "error", [culprit], 5, 17)
        assert finding.functions == ["gather", "sync"]


@pytest.mark.parametrize(
    ("culprit", "words"),
    [
        (f"{FIVE} KILLED:9", "rank 1 stopped after step 4's sync"),
        (f"{FIVE} {PASS} KILLED:9", "rank 1 stopped after model backward"),
        (f"{FIVE} model>? KILLED:9", "rank 1 entered model"),
        (f"{FIVE} {PASS} sync@0+9000! RuntimeError:0".replace("sync@0+", "gather@1+"), "rank 1 entered gather"),
    ],
)
def test_the_rank_that_never_arrives_is_blamed(culprit, words):
    finding = verdict(WAITS, culprit, WAITS)
    assert brief(finding) == ("hang", "error", [1], 5)
    assert words in finding.message and "ranks 0, 2 wait in sync (all_reduce" in finding.message
    assert "no progress for 9 s" in finding.message


def test_a_rank_that_exits_early_is_blamed():
    found = findings(WAITS, FIVE)
    assert (found[0].severity, found[0].ranks) == ("error", [1])
    assert ("hang", "error", [1], 5) in map(brief, found)


def test_a_hang_in_the_first_step():
    waits = f"{PASS} sync@0? KILLED:4"
    assert brief(verdict(waits, waits, f"{PASS} gather@1? KILLED:4")) == ("hang", "error", [2], 0)


def test_two_collectives_in_opposite_order():
    five = loop("f sync@0 gather@1", 5)
    assert brief(verdict(f"{five} f sync@0? KILLED:4", f"{five} f gather@1? KILLED:4")) == ("hang", "error", [1], 5)


def test_the_cause_comes_before_the_hang():
    found = findings(f"{FIVE} {PASS} sync@0? KILLED:9", loop(f"{PASS} sync@0", 6, s2=PASS) + "KILLED:9")
    assert [brief(finding) for finding in found] == [
        ("divergence", "error", [1], 2),
        ("collective-mismatch", "error", [1], 2),
        ("hang", "error", [1], 5),
    ]


def test_on_a_gpu_no_execution_is_open():
    launched = f"{FIVE} {PASS} sync@0 KILLED:60"
    finding = verdict(launched, launched, f"{FIVE} {PASS} gather@1 KILLED:60", device="cuda")
    assert brief(finding) == ("hang", "error", [2], 5)
    assert "after launching gather" in finding.message
    assert brief(verdict(launched, f"{FIVE} {PASS} KILLED:60", device="cuda")) == ("hang", "error", [1], 5)


def test_on_a_gpu_the_odd_rank_can_be_ahead():
    launched = f"{FIVE} {PASS} sync@0 KILLED:60"
    found = findings(launched, f"{FIVE} {PASS} {PASS} KILLED:60", device="cuda")
    assert (found[0].severity, found[0].ranks, found[0].step) == ("error", [1], 5)
    assert [finding.ranks for finding in found if finding.kind == "hang"] == [[1]]


def test_with_eager_collectives_the_rank_that_is_behind_is_blamed():
    assert brief(verdict(f"{EAGER} KILLED:9", f"{EAGER} {PASS} KILLED:9")) == ("hang", "error", [0], 5)


def test_ranks_that_all_stop_in_one_place_are_not_blamed():
    assert brief(verdict(WAITS, WAITS)) == ("hang", "error", [], 5)


def test_a_missing_rank_is_named():
    trace = made_up(WAITS, WAITS)
    trace.world_size = 3
    diagnosis = graphtrace.diagnose(trace)
    assert "rank 2 is missing" in diagnosis.findings[0].message
    assert "rank 2: missing from the logs" in diagnosis.not_checked


@pytest.mark.parametrize(
    "scripts",
    [
        pytest.param([f"{FIVE} KILLED:0.5", f"{FIVE} {PASS} sync@0? KILLED:0.5"], id="a little apart"),
        pytest.param([loop("+9000 f sync@0", 5) + "KILLED:8"] * 2, id="slow steps"),
        pytest.param([FIVE + loop("+100 model", 90) + "KILLED:0", f"{FIVE} KILLED:9"], id="rank 0 evaluates"),
        pytest.param([f"{FIVE} model>? KILLED:0", f"{FIVE} model> model<? KILLED:0"], id="all at work"),
        pytest.param([f"{FIVE} KeyboardInterrupt:0"], id="interrupted"),
        pytest.param([f"{FIVE} model>? KILLED:0"] * 3, id="all in one graph"),
        pytest.param(
            [loop("f+50 sync@0", 5) + "f? KILLED:0", loop("f+45 sync@0", 5) + "f+45 sync@0? KILLED:0"], id="one waits"
        ),
        pytest.param(
            [loop(f"{PASS} sync@0 log+9", 4) + f"{PASS} sync@0 log? KILLED:0", f"{FIVE} {PASS} sync@0? KILLED:0"],
            id="rank 0 logs",
        ),
        pytest.param([f"{FIVE} score KILLED:0", f"{FIVE} {PASS} sync@0? KILLED:0"], id="rank 0 begins to evaluate"),
        pytest.param([f"{FIVE} KeyboardInterrupt:0", f"{FIVE} {PASS} sync@0! RuntimeError:0"], id="one interrupted"),
    ],
)
def test_a_job_killed_while_healthy_is_no_hang(scripts):
    assert [brief(f)[:3] for f in findings(*scripts) if f.severity != "info"] == [("killed", "warning", [])]


@pytest.mark.parametrize("peer", [WAITS, f"{FIVE} {PASS} sync@0! RuntimeError:0", f"{FIVE} {PASS} sync@0? KILLED:0"])
def test_a_rank_that_died_in_a_graph_is_blamed(peer):
    (finding,) = findings(peer, f"{FIVE} model>? KILLED:0")
    assert (*brief(finding), finding.index) == ("died-in-graph", "error", [1], 5, 15)


def test_ranks_that_all_die_in_a_graph_that_never_returned_were_not_killed_from_outside():
    assert brief(verdict(*[f"{FIVE} model> new? KILLED:0"] * 2)) == ("died-in-graph", "error", [0, 1], 5)


@pytest.mark.parametrize("body", ["f g", PASS, "embed block block head"])
@pytest.mark.parametrize("odd_step", [0, 1, 2])
def test_a_rank_stuck_in_data_loading_after_an_odd_step(body, odd_step):
    for sync, waits in (("sync@0", "sync@0?"), ("|", "")):
        three = loop(f"{body} {sync}", 3, **{f"s{odd_step}": f"{body} gather@0 {sync}"})
        assert brief(verdict(f"{three} KILLED:9", f"{three} {body} {waits} KILLED:9")) == ("hang", "error", [0], 3)


def test_a_rank_stuck_before_its_first_graph():
    assert brief(verdict("KILLED:20", f"{PASS} sync@0? KILLED:9")) == ("hang", "error", [0], 0)


def test_a_collective_that_one_rank_adds_to_the_end_of_a_step():
    assert brief(verdict(f"{FIVE} gather@0? KILLED:9", WAITS)) == ("hang", "error", [0], 4)


def test_a_skipped_backward_pass_explains_a_later_hang_in_eager_collectives():
    stuck = f"{EAGER} {PASS} KILLED:9"
    finding = verdict(stuck, loop(f"{PASS} |", 6, s2="model>") + "KILLED:9", stuck)
    assert brief(finding) == ("hang", "error", [1], 5)
    assert "because at step 2 rank 1 skipped model backward" in finding.message


def test_a_rank_that_died_between_graphs_is_blamed():
    assert brief(verdict(f"{EAGER} {PASS} RuntimeError:0", f"{EAGER} KILLED:0")) == ("died", "error", [1], 5)


@pytest.mark.parametrize("peer", [WAITS, f"{FIVE} {PASS} sync@0! RuntimeError:0", f"{FIVE} {PASS} RuntimeError:0"])
def test_the_first_exception_is_told_from_those_it_causes(peer):
    assert [*map(brief, findings(peer, f"{FIVE} model>! RuntimeError:0"))] == [("raised", "error", [1], 5)]
    assert [*map(brief, findings(peer, f"{FIVE} model> ValueError:0"))] == [("crashed", "error", [1], 5)]


def test_a_timeout_is_a_hang():
    timed_out = f"{FIVE} {PASS} sync@0+600000! RuntimeError:0"
    assert brief(verdict(timed_out, f"{FIVE} KILLED:600")) == ("hang", "error", [1], 5)
    assert brief(verdict(f"{EAGER} {PASS} RuntimeError:600", f"{EAGER} KILLED:600")) == ("hang", "error", [1], 5)


def test_an_exception_that_was_caught():
    (finding,) = findings(loop("f g", 6, s2="f! g", s4="f! g"))
    assert (*brief(finding), finding.index) == ("raised", "error", [0], 2, 4)
    assert "twice" in finding.message


def compiling(trace, number):
    rank = trace.ranks[number]
    start = rank.executions[-1].start_ns + 2 * MS
    spans = [Span("compile", start, None)]
    rank.compiles.append(Compile(CompileId(9, 0), "slow", "train.py", 3, status="unfinished", spans=spans))
    return trace


def test_a_rank_that_is_stuck_in_a_compile():
    finding = graphtrace.diagnose(compiling(made_up(WAITS, f"{FIVE} {PASS} KILLED:9"), 1)).findings[0]
    assert brief(finding) == ("hang", "error", [1], 5)
    assert "in the compile of slow (train.py:3)" in finding.message
    assert finding.spot.compile == 0


def read_at_once(trace, running):
    rank = trace.ranks[0]
    trace.read_at_ns = rank.last_seen_ns
    rank.processes = [dataclasses.replace(rank.processes[0], running=running)]
    return graphtrace.diagnose(trace).findings[0]


@pytest.mark.parametrize("running", [True, None])
def test_a_job_that_is_still_running(running):
    assert brief(read_at_once(made_up(f"{FIVE} model>? KILLED:0"), running)) == ("running", "info", [], 5)
    stuck = read_at_once(made_up(f"{FIVE} model>? KILLED:90"), running)
    assert stuck.kind == "hang" and "1 min 30 s so far" in stuck.message


def test_a_job_that_died_a_moment_ago_is_not_running():
    assert read_at_once(made_up(f"{FIVE} model>? KILLED:0"), running=False).kind == "died-in-graph"


def test_a_rank_that_exits_early_is_blamed_for_the_exception_of_its_peer():
    found = findings(f"{EAGER} {PASS} RuntimeError:0", EAGER)
    assert brief(found[0]) == ("crashed", "error", [1], 5)
    assert "rank 1 had already exited" in found[0].message


def test_a_job_that_has_not_compiled_yet_is_not_said_to_compile_nothing():
    assert [finding.kind for finding in findings("KILLED:20", "KILLED:20")] == ["killed"]


@pytest.mark.parametrize("end", ["sync@0+60000! RuntimeError:0", "DistBackendError:60", "KeyboardInterrupt:60"])
def test_an_exception_that_ends_a_long_wait_is_a_hang(end):
    assert brief(verdict(*[f"{FIVE} {PASS} {end}"] * 2)) == ("hang", "error", [], 5)


def test_any_other_exception_after_a_long_pause_is_a_crash():
    assert verdict(f"{FIVE} ValueError:60").kind == "crashed"


def test_a_rank_is_in_the_graph_that_is_open_not_in_the_last_that_began():
    assert verdict(loop("f g", 5) + "f? g KILLED:0").functions == ["f"]


def test_a_graph_that_raised_before_a_kill_is_not_where_the_rank_stopped():
    assert [finding.kind for finding in findings(loop("f g", 5) + "f! KILLED:0")] == ["raised", "killed"]


def test_a_rank_that_exited_is_not_blamed_for_an_exception_that_is_its_peers_own():
    for own in ("model> ValueError:0", "model>! RuntimeError:0"):
        assert verdict(f"{EAGER} {own}", EAGER).ranks == [0]


def test_the_only_log_of_a_larger_job_is_not_blamed_for_waiting():
    trace = made_up(WAITS)
    trace.world_size = 2
    assert brief(graphtrace.diagnose(trace).findings[0]) == ("hang", "error", [], 5)


def test_ranks_that_wait_for_one_that_is_still_compiling_do_not_hang():
    trace = compiling(made_up(f"{FIVE} KILLED:60", f"{FIVE} {PASS} sync@0? KILLED:60"), 0)
    assert read_at_once(trace, running=True).kind == "running"
    trace = compiling(made_up(f"{FIVE} KILLED:2000", f"{FIVE} {PASS} sync@0? KILLED:2000"), 0)
    assert read_at_once(trace, running=True).kind == "hang"


def test_a_rank_that_vanished_in_a_compile_died_there():
    trace = compiling(made_up(f"{FIVE} KILLED:0", f"{FIVE} {PASS} sync@0? KILLED:0"), 0)
    (finding,) = graphtrace.diagnose(trace).findings
    assert (finding.kind, finding.ranks, finding.functions) == ("died-in-compile", [0], ["slow", "sync"])


def test_how_far_ranks_got_is_not_compared_between_stages():
    first, last = loop("a> a> a< a<", 5), loop("b> b<", 5)
    assert verdict(f"{first} KILLED:9", f"{last} KILLED:9").ranks == []


def test_a_rank_that_crashed_a_moment_ago_is_not_running():
    assert read_at_once(made_up(f"{FIVE} KeyboardInterrupt:0"), running=None).kind == "killed"


def test_a_compile_that_an_exception_ended_is_not_where_the_rank_stopped():
    finding = graphtrace.diagnose(compiling(made_up(f"{FIVE} ValueError:0"), 0)).findings[0]
    assert "compile" not in finding.message and finding.spot.graph == "graph_2"


def test_a_compile_that_ended_is_progress():
    trace = made_up(f"{FIVE} KILLED:60")
    spans = [Span("compile", trace.ranks[0].executions[-1].start_ns, 60_000 * MS)]
    trace.ranks[0].compiles.append(Compile(CompileId(9, 0), "slow", spans=spans))
    assert graphtrace.diagnose(trace).findings[0].kind == "killed"


def test_a_rank_that_is_busy_elsewhere_after_it_left_the_order_makes_the_others_hang():
    busy = loop(f"{PASS} sync@0", 5) + PASS + loop("+100 model> model<", 90) + "KILLED:0"
    found = findings(f"{FIVE} {PASS} sync@0 KILLED:9", busy, device="cuda")
    assert [finding.ranks for finding in found if finding.kind == "hang"] == [[1]]


def test_a_rank_that_was_killed_first_in_the_wrong_collective_did_not_die_of_it():
    assert brief(verdict(WAITS, WAITS, f"{FIVE} {PASS} gather@1? KILLED:0")) == ("hang", "error", [2], 5)


def test_a_skipped_backward_pass_explains_only_a_hang():
    skips = loop(f"{PASS} |", 6, s2="model>")
    assert brief(verdict(loop(f"{PASS} |", 6) + "KILLED:0", f"{skips} RuntimeError:0"))[:3] == ("died", "error", [0])


def test_an_earlier_harmless_difference_does_not_take_the_blame_from_a_skipped_backward_pass():
    logs, skips = (loop(f"{PASS} |", 6, **odd) + "KILLED:9" for odd in ({"s1": f"{PASS} log |"}, {"s3": "model>"}))
    assert brief(verdict(logs, skips))[:3] == ("hang", "error", [1])


def test_a_runtime_error_after_a_long_pause_is_not_the_first_fault():
    assert brief(verdict(f"{EAGER} RuntimeError:600", f"{EAGER} {PASS} KILLED:600"))[:3] == ("hang", "error", [0])


def test_a_rank_that_the_launcher_killed_is_not_blamed_beside_one_that_exited():
    assert verdict(EAGER, f"{EAGER} {PASS} RuntimeError:0", f"{EAGER} {PASS} KILLED:0").ranks == [0]


def test_ranks_that_die_in_different_graphs_while_another_lives_on():
    found = verdict(f"{FIVE} model>? KILLED:0", f"{FIVE} model> model<? KILLED:0", f"{FIVE} {PASS} sync@0? KILLED:1")
    assert (found.kind, found.ranks) == ("died-in-graph", [0, 1])


def test_a_compile_can_kill_a_rank_that_no_other_outlives():
    trace = compiling(made_up(f"{FIVE} KILLED:0", f"{FIVE} KILLED:0"), 0)
    assert brief(graphtrace.diagnose(trace).findings[0])[:3] == ("died-in-compile", "error", [0])


def test_ranks_in_different_graphs_without_a_collective_do_not_wait_for_each_other():
    found = findings(f"{FIVE} {PASS} sync@0 KILLED:0", f"{FIVE} {PASS} gather@0 KILLED:0", device="cuda")
    assert "hang" not in [finding.kind for finding in found]
