"""Steps from optimizer steps, loader fetches and graphtrace.step(), on simulated jobs."""

import random

import numpy as np
import pytest

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.steps.table import LOST
from graphtrace.report.terminal_check import format_check
from tests.analyze.made_up import MS, loop
from tests.analyze.scripted import counted, places, scripted
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import Compiling, Fetch, Optimize, Run, Work
from tests.analyze.simulated_records import lose_events

STEP = "T f> f< O"
EVALUATION = "V e V e V e V!"
MANY_OPTIMIZERS = " ".join(f"O{min(number, 100)}" for number in range(120))

SIX_STEPS = {
    "plain": loop(STEP, 6),
    "no loader": loop("f> f< O", 6),
    "no graph": loop("T O", 6),
    "only the optimizer": loop("O", 6),
    "accumulation": loop("T f> f< " * 4 + "O", 6),
    "two together": loop("T f> f< O O1", 6),
    "two in turn": loop("T d> d< O g> d> d< g< O1", 6),
    "one every third time": loop("T d> d< O", 6, s2="T d> d< O g> g< O1", s5="T d> d< O g> g< O1"),
    "one for each parameter": loop(f"T f> f< {MANY_OPTIMIZERS}", 6),
    "replaced": loop(STEP, 3) + loop("T f> f< O1", 3),
    "replaced, with no other event": "O O O O1 O1 O1",
    "a new one each time": " ".join(f"f> f< O{number}" for number in range(6)),
    "skipped by the scaler": loop(f"{STEP} S", 6, s0="T f> f< S", s3="T f> f< S"),
    "one of two skipped": loop("T f> f< O O1 S", 6, s2="T f> f< O1 S"),
    "evaluation": EVALUATION + loop(STEP, 6, s2=f"{STEP} {EVALUATION}") + loop(EVALUATION, 20),
    "compiled": loop("f> f< o0", 6),
    "compiled in parts": loop("f> f< o1 o2", 6, s0="f> f< o0 o1 o2"),
    "compiled, and alone": loop("o0 o1", 6),
    "compiled, then eager": loop("f> f< o0", 3) + loop("f> f< O", 3),
    "compiled now and then": loop("f> f< o0 f> f< O", 3),
    "passes left over": loop("T f> f< T f> f< O", 6) + "T f> f< T!",
}
SIX_BATCHES = {
    "plain": loop("T e", 6) + "T!",
    "no graph": loop("T", 6) + "T!",
    "two passes": loop(loop("T e e", 3) + "T!", 2),
    "read ahead": "T" + loop("T e", 5) + "T! e",
    "read far ahead": "T T" + loop("T e e", 4) + "T! e e e e",
    "read ahead by a wrapper": loop("U" + loop("T e", 2) + "T! e", 2),
    "nested": loop("U" + loop("T e", 3) + "T!", 2) + "U!",
    "zipped": loop("T T e", 6) + "T!",
    "one after the other": loop("T e", 4) + "T!" + loop("V g", 2) + "V!",
    "after one optimizer step": "O" + loop("T e", 6) + "T!",
    "some run eagerly": loop("T e", 6, s3="T", s4="T") + "T!",
    "weights updated by hand": loop("T f> f<", 6, s2="T f> f<" + loop("V e", 8) + "V!"),
}


@pytest.mark.parametrize("script", SIX_STEPS.values(), ids=SIX_STEPS)
def test_optimizer_steps(script):
    assert counted(script) == "6 steps (optimizer)"


@pytest.mark.parametrize("script", SIX_BATCHES.values(), ids=SIX_BATCHES)
def test_loader_steps(script):
    assert counted(script) == "6 steps (loader)"


@pytest.mark.parametrize(
    ("script", "count"),
    [
        (loop(f"{STEP} {STEP} .", 3), "3 steps (step())"),
        (loop(f". {STEP}", 3), "3 steps (step())"),
        (loop("T . O", 3) + "T!", "3 steps (step())"),
        (loop("T O .", 3) + "T!", "3 steps (step())"),
        ("T" + loop("e g", 9), "9 steps (order)"),
        ("T T T!" + loop("e g", 9), "9 steps (order)"),
        ("f> f< O" + loop("e g", 30), "30 steps (order)"),
        ("T T T T f> f< f> f< f> KILLED", "1 step (loader)"),
    ],
)
def test_the_source_is_the_best_that_paces_the_job(script, count):
    assert counted(script) == count


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("| T f> O | T f> O || T!", "- 0 0 0 0+ 1 1 1 1+ 1+"),
        ("T f> O V e V! T f> O T f> O", "0 0 0 0+ 0+ 0+ 1 1 1 2 2 2"),
        ("T f> O T e T! T f> O T f> O", "0 0 0 0+ 0+ 0+ 1 1 1 2 2 2"),
        ("p f> O m p f> O m", "0 0 0 0+ 1 1 1 1+"),
        ("f> f< f> f< O f> f< O f> f< O", "- - 0 0 0 1 1 1 2 2 2"),
        ("| f> O || | f> O ||", "0 0 0 0+ 1 1 1 1+"),
        ("T O T O T?", "0 0 1 1 2"),
        ("T O T O U O", "0 0 1 1 2 2"),
        ("T e T e T! g", "0 0 1 1 1+ 1+"),
    ],
)
def test_what_is_in_a_step_and_what_comes_after_it(script, expected):
    assert places(scripted(script)) == expected


@pytest.mark.parametrize(
    ("script", "place", "step"),
    [
        (loop(STEP, 7) + "T?", "at step 7", 7),
        (loop(STEP, 7) + "T f> f< O?", "at step 7", 7),
        (loop(STEP, 7) + "KILLED", "after step 6", 7),
        (loop(STEP, 7) + "T! || KILLED", "after step 6", 7),
        (loop(STEP, 7) + "V e V?", "after step 6", 7),
        (loop(STEP, 7), "after step 6", 6),
        (loop("T d> O g> O1", 7) + "T d> O g> KILLED", "at step 7", 7),
        (loop("O", 7) + "KILLED", "at step 7", 7),
        (loop(f"{STEP} .", 7) + "KILLED", "at step 7", 7),
        ("T?", "at step 0", 0),
    ],
)
def test_where_a_rank_was_at_its_end(script, place, step):
    analysis = Analysis(scripted(script))
    assert (str(analysis.place_at_end(0)), analysis.step_after(0)) == (place, step)


def test_a_rank_that_stopped_in_its_first_step_has_the_source_of_the_others():
    analysis = Analysis(scripted(loop("T f> f< " * 4 + "O", 3), "T f> f< T f> f< T?"))
    assert (analysis.steps[1].source.value, analysis.step_after(1)) == ("optimizer", 0)


def test_what_runs_inside_an_optimizer_belongs_to_its_step():
    def program(rank):
        for closures in (5, 2, 2, 3):
            passes = (Run("f", 1, "forward"), Run("f", 1, "backward")) * closures
            yield Optimize(holds=(Optimize(optimizer=1, holds=passes),))

    trace = simulate(program, 1)
    analysis, timeline = Analysis(trace), trace.ranks[0].timeline
    assert analysis.step_column(0).tolist() == [0] * 10 + [1] * 4 + [2] * 4 + [3] * 6
    outer = timeline.rows_of("optimizer")[::2]
    timeline.duration_ns[outer] += 1000
    assert Analysis(trace).steps[0].end_ns.tolist() == (timeline.start_ns + timeline.duration_ns)[outer].tolist()


def test_start_up_and_evaluation_are_in_no_steps_time():
    step = "+20 T+9 f>+19 f<+29 O+9 m+9"
    steps = Analysis(scripted("| +5000" + loop(step, 4, s1=f"{step} +700 {EVALUATION} +700") + "+900 e")).steps[0]
    assert (steps.duration_ns // MS).tolist() == [80, 100, 80, 100]
    assert (steps.graph_ns // MS).tolist() == [60] * 4
    assert steps.follows_pause.tolist() == [False, False, True, False]


def test_the_first_compile_is_in_step_0():
    def program(rank):
        yield from (Work(9000), Compiling("f", 3000))
        yield from (Run("f", 5, "forward"), Optimize(5)) * 3

    steps = Analysis(simulate(program, 1, jitter=0)).steps[0]
    assert ((steps.duration_ns // MS).tolist(), (steps.compile_ns // MS).tolist()) == ([3010, 10, 10], [3000, 0, 0])


def steps_of_rows(trace):
    return Analysis(trace).step_of_rows(0, np.arange(len(trace.ranks[0].timeline)))


@pytest.mark.parametrize(
    "step", [STEP, "f> f< O", "T O", "T d> d< O g> g< O1", f"{STEP} S", f". {STEP}", f"{STEP} .", "T f> T f> f< f< O"]
)
def test_steps_go_on_past_gaps(step):
    rng = random.Random(step)
    script = loop(step, 30, **({"s9": "T f> f< S", "s10": "T f> f< S"} if "S" in step else {}))
    for _ in range(40):
        trace = scripted(script + rng.choice(["", "KILLED"]))
        truth, size = steps_of_rows(trace), len(step.split())
        for low, high in ((0, 8), (14, 18))[: rng.randint(1, 2)]:
            first = rng.randrange(low * size, high * size)
            end = first + rng.randint(1, 4 * size)
            truth = np.delete(truth, np.arange(first, end))
            lose_events(trace, 0, first, end)
        analysis = Analysis(trace)
        assert steps_of_rows(trace).tolist() == truth.tolist()
        assert analysis.step_column(0).tolist() == truth[trace.ranks[0].timeline.rows_of("graph")].tolist()
        assert analysis.step_count.is_exact


@pytest.mark.parametrize(
    ("script", "renumbered"),
    [
        (loop(STEP, 12), False),
        (loop("T f> f< o0", 12), True),
        (loop("T e e e", 12), True),
        (loop(STEP, 4) + loop("T f> f< O1", 8), True),
        (loop(STEP, 4) + "T f> f< O1" + loop(STEP, 7), True),
    ],
)
def test_steps_are_unknown_where_no_number_tells_them(script, renumbered):
    trace = lose_events(scripted(script), 0, 13, 26, renumbered)
    assert steps_of_rows(trace).tolist() == [0] * 4 + [1] * 4 + [2] * 4 + [3] + [-1] * 22
    assert Analysis(trace).step_after(0) is None
    assert str(Analysis(trace).step_count).startswith("at least 4 steps")


def test_a_rank_that_hangs_just_after_a_gap_has_its_step_from_the_counts():
    trace = scripted(loop(STEP, 9) + "T f?")
    assert Analysis(lose_events(trace, 0, 10, 36)).step_after(0) == 9


def test_a_step_that_a_gap_touches_has_no_pattern():
    steps = Analysis(lose_events(scripted(loop(STEP, 8)), 0, 9, 18)).steps[0]
    assert steps.pattern.tolist() == [0, 0, LOST, LOST, LOST, 0, 0, 0]
    assert steps.whole.tolist() == (steps.pattern == 0).tolist()


def test_a_damaged_count_asks_for_no_memory():
    trace = lose_events(scripted(loop(STEP, 9)), 0, 10, 20)
    trace.ranks[0].timeline.number[10:] += 2_000_000_000
    assert len(Analysis(trace).steps[0]) == 3


def slow_steps(*scripts):
    return [each for each in graphtrace.diagnose(scripted(*scripts)).findings if each.kind == "slow-step"]


@pytest.mark.parametrize(
    "odd",
    [
        {"s4": f"{STEP} V e+9000 V!"},
        {"s4": f"{STEP} +9000 V e V! +9000"},
        {"s4": f"{STEP} T! +9000"},
        {"s4": f"{STEP} T +9000 T T"},
        {"s4": f"{STEP} +9000 ||"},
        dict.fromkeys(["s2", "s7", "s12"], f"{STEP} +9000"),
        dict.fromkeys(["s5", "s11"], f"{STEP} +9000"),
        dict.fromkeys(["s3", "s7"], f"{STEP} +9000") | {"s11": f"{STEP} +3000"},
    ],
)
def test_a_planned_pause_is_no_slow_step(odd):
    assert slow_steps(loop(STEP, 15, **odd)) == []


def test_waiting_for_another_ranks_evaluation_is_no_slow_step():
    step = "T f> f< | O"
    assert slow_steps(loop(step, 9, s4=f"{step} V e+9000 V!"), loop(step, 9)) == []


def test_a_stall_beside_regular_checkpoints_is_a_slow_step():
    (finding,) = slow_steps(loop(STEP, 16, s5="T f>+8000 f< O", **dict.fromkeys(["s3", "s7", "s11"], f"{STEP} +9000")))
    assert finding.step == 5 and "inside f" in finding.message and "also" not in finding.message


@pytest.mark.parametrize("step", ["T f> f< | O", "T | O"])
def test_a_slow_step_names_the_rank_that_did_not_wait(step):
    (finding,) = slow_steps(loop(step, 9), loop(step, 9, s4=step.replace("T", "T+9000")))
    assert (finding.ranks, finding.step) == ([1], 4)
    assert finding.message.endswith("spent by rank 1 in a loader's fetch (train.py:84).")


def test_a_slow_step_is_found_past_a_gap():
    diagnosis = graphtrace.diagnose(lose_events(scripted(loop(STEP, 20, s15=f"+9000 {STEP}")), 0, 13, 26))
    assert [(each.kind, each.step) for each in diagnosis.findings] == [("slow-step", 15)]
    assert "slow steps among steps 3-6: the trace lacks some of what ran in them" in diagnosis.not_checked


def test_check_shows_the_steps_of_a_rank_without_graphs():
    trace = scripted(loop(STEP, 4), loop("T+7 O+1", 4))
    text = format_check(Analysis(trace), graphtrace.diagnose(trace))
    assert "usual, 4 of 4: no graph" in text and "time on rank 1: 40.1 ms in 4 steps" in text


def test_diff_says_when_steps_mean_something_else():
    script = loop("f> f< f> f< O", 4)
    result = graphtrace.diff(scripted(script, probes=()), scripted(script))
    assert not result.differs
    assert "the run before has 8 steps (order), and the run after 4 steps (optimizer)" in result.not_compared[0]


def test_fetches_inside_a_fetch_are_no_steps():
    trace = scripted(loop("T+9 U U e", 4))
    timeline = trace.ranks[0].timeline
    timeline.duration_ns[::4] += 3 * MS
    assert str(Analysis(trace).step_count) == "4 steps (loader)"


def test_a_thread_that_prefetches_moves_no_border():
    trace = simulate(lambda rank: [Run("f", 1, "forward"), Optimize(), Fetch(), Run("m")] * 3, 1)
    timeline = trace.ranks[0].timeline
    timeline.thread[timeline.rows_of("loader")] = 2
    assert places(trace) == "0 0 0+ 0+ 1 1 1+ 1+ 2 2 2+ 2+"
