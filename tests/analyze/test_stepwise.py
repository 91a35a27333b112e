"""Whether ranks agree, where their steps were recorded."""

import random
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.ranks.stepwise import programs
from graphtrace.analyze.ranks.stepwise.edit_script import MOST_EDITS, edit_script
from graphtrace.analyze.steps.recorded import sources
from tests.analyze.made_up import brief, loop
from tests.analyze.scripted import scripted
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import FOREVER, Call, Fetch, Optimize, Run
from tests.analyze.simulated_records import lose_events

STEP = "T a f> g> g< f< O m"
HEALTHY = loop(STEP, 8)


def divergences(trace):
    return [finding for finding in graphtrace.diagnose(trace).findings if finding.kind == "divergence"]


def evaluation(batches, loader="V"):
    return loop(f"{loader} e m", batches) + f" {loader}!" * bool(loader)


@given(st.text("abc", max_size=9), st.text("abc", max_size=9))
def test_an_edit_script_is_a_shortest_one(a, b):
    @cache
    def distance(i, j):
        if i == len(a) or j == len(b):
            return len(a) - i + len(b) - j
        return distance(i + 1, j + 1) if a[i] == b[j] else 1 + min(distance(i + 1, j), distance(i, j + 1))

    edits, text = edit_script(a, b), a
    for edit in reversed(edits):
        text = text[: edit.ref_start] + b[edit.start : edit.end] + text[edit.ref_end :]
    assert (text, sum(edit.size for edit in edits)) == (b, distance(0, 0))


def test_an_edit_script_is_bounded():
    size = MOST_EDITS + 1
    assert edit_script("x" + "ab" * size + "y", "x" + "ac" * size + "y") == [(2, 2 * size + 1, 2, 2 * size + 1)]


@pytest.mark.parametrize("healthy", [1, 3])
@pytest.mark.parametrize(
    ("odd", "words"),
    [
        ("T f> g> g< f< O m", "(index 18), rank 1 skipped a "),
        ("T a f> f< O m", "(index 20), rank 1 skipped g (train.py:11) and g backward"),
        ("T a a f> g> g< f< O m", "(index 19), rank 1 ran an extra a "),
        ("T a g> f> f< g< O m", "(index 19), rank 1 changed the order"),
        ("T a f> g> g< f< O", "(index 23), rank 1 skipped m "),
        ("T m f> g> g< f< O m", "(index 18), rank 1 ran m (train.py:11) instead of a "),
    ],
)
def test_one_odd_step(odd, words, healthy):
    (finding,) = divergences(scripted(HEALTHY, loop(STEP, 8, s3=odd), *[HEALTHY] * (healthy - 1)))
    assert brief(finding) == ("divergence", "warning", [1], 3)
    assert f"At step 3 {words}" in finding.message and finding.message.endswith("agree again afterwards.")


def test_the_majority_is_right_even_if_its_step_is_unusual():
    odd = loop(STEP, 8, s3="T f> g> g< f< O m")
    assert [finding.ranks for finding in divergences(scripted(odd, HEALTHY, odd))] == [[1]]


def test_nobody_is_odd_where_both_steps_are_usual():
    longer = "T a a f> g> g< f< O m"
    scripts = loop(STEP, 8, s1=longer, s5=longer), loop(STEP, 8, s1=longer)
    assert list(map(brief, divergences(scripted(*scripts)))) == [("divergence", "warning", [], 5)]


def test_a_graph_that_leads_into_steps_does_so_on_a_rank_that_skipped_it_at_first():
    step = "a f> f< O"
    found = divergences(scripted(loop(step, 6), loop(step, 6, s0="f> f< O")))
    assert list(map(brief, found)) == [("divergence", "warning", [1], 0)]


@pytest.mark.parametrize("batches", [(3, 4), (4, 4, 3), (3, 0), (0, 3, 0), (1, 0)])
@pytest.mark.parametrize("loader", ["V", "T", ""])
def test_uneven_evaluation_is_no_alarm(batches, loader):
    scripts = (loop(STEP, 8, **dict.fromkeys(["s3", "s7"], STEP + evaluation(count, loader))) for count in batches)
    found = divergences(scripted(*scripts))
    assert found and {(each.severity, *each.ranks) for each in found} == {("info",)}


def test_uneven_evaluation_within_marked_steps_is_no_alarm():
    scripts = (loop(f". {STEP}", 8, s3=f". {STEP}" + evaluation(count)) for count in (3, 4))
    assert list(map(brief, divergences(scripted(*scripts)))) == [("divergence", "info", [], 3)]


def test_uneven_batches_in_a_job_that_only_evaluates_are_no_alarm():
    scripts = (loop("T e", count) + "T!" + loop("V g", count) + "V!" for count in (5, 6))
    assert {(each.severity, *each.ranks) for each in divergences(scripted(*scripts))} == {("info",)}


def test_a_rank_that_ends_early_is_named_once():
    (finding,) = divergences(scripted(HEALTHY, loop(STEP, 6), HEALTHY))
    assert brief(finding) == ("divergence", "warning", [1], 6) and "ended without running" in finding.message


def test_a_rank_that_is_cut_short_anywhere_has_not_diverged():
    words = ("f> f<" + loop(STEP, 4, s1=STEP + evaluation(2))).split()
    for end in range(len(words)):
        assert divergences(scripted(" ".join(words), " ".join([*words[:end], "KILLED"]))) == [], end


def test_ranks_that_are_all_cut_short_can_differ():
    start = loop(STEP, 5) + "T a f> g> g< f< O"
    (finding,) = divergences(scripted(f"{start} m?", f"{start} other?", f"{start} m?"))
    assert (finding.ranks, finding.step) == ([1], 5) and "ran other (train.py:15) instead of m " in finding.message


def test_ranks_are_compared_past_a_gap():
    trace = lose_events(scripted(loop(STEP, 12), loop(STEP, 12, s9="T f> g> g< f< O m")), 1, 19, 43)
    (finding,) = divergences(trace)
    assert brief(finding) == ("divergence", "warning", [1], 9)
    assert Analysis(trace).step_column(1)[finding.index] == 9


@pytest.mark.parametrize(
    "scripts",
    [
        [loop("T s> s> s< s< O", 6), loop("s> s< s> s< O", 6)],
        [loop("T s> s< O", 6), loop("t> t< O", 6)],
        [loop(STEP, 6), loop(STEP, 6), evaluation(9)],
        [loop(STEP, 6), loop("e", 9)],
    ],
)
def test_stages_and_a_rank_that_only_evaluates_run_other_programs(scripts):
    trace = scripted(*scripts)
    assert str(Analysis(trace).step_count) == "6 steps (optimizer)"
    assert [(each.severity, each.ranks) for each in divergences(trace)] == [("info", [])]


@pytest.mark.parametrize("executions", [3, 24])
def test_stages_that_send_and_receive_are_meant_to_differ(executions):
    def program(rank):
        yield Call(("send", "recv")[rank], peer=1 - rank)
        for number in range(executions):
            yield Run("stage", direction=("forward", "backward")[number // (2 - rank) % 2])
            yield from [Optimize()] * (number % 4 == 3)
        yield from [Optimize(FOREVER)] * (executions < 4)

    assert divergences(simulate(program, 2)) == []


def test_replicas_are_compared_although_only_one_marks_its_steps():
    trace = scripted(loop(f"{STEP} .", 8), loop(STEP, 8, s3="T f> g> g< f< O m"))
    assert list(map(brief, divergences(trace))) == [("divergence", "warning", [1], 3)]


def test_work_is_done_once_for_each_distinct_order(monkeypatch):
    made = []
    for module, name in ((sources, "Borders"), (programs, "StepTexts")):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args, real=real: made.append(real) or real(*args))
    assert divergences(scripted(*[HEALTHY] * 63, loop(STEP, 8, s3="T f> g> g< f< O m")))[0].ranks == [63]
    assert len(made) == 4


def random_job(rng):
    """The scripts, and the rank and step of the planted fault, if there is one."""
    size, steps, every = rng.choice([2, 2, 3, 4, 8]), rng.randint(5, 12), rng.randint(2, 4)
    fetch, layers = rng.choice(["T", "T", ""]), rng.randint(1, 3)
    passes = f"{fetch} {rng.choice(['a', ''])} {'f> ' * layers} g> g< {'f< ' * layers}" * rng.randint(1, 3)
    update = rng.choice(["O", "O O1", "O S", "o0 o1", "O m", "O ."])
    evaluates = rng.choice(["nobody", "all", "uneven", "rank 0"])
    loader = rng.choice(["V", fetch, ""])
    fault = rng.choice([None, (rng.randrange(size), rng.randrange(1, steps - 1))])
    scripts = []
    for rank in range(size):
        words = []
        for step in range(steps):
            own = passes.split()
            if (rank, step) == fault:
                at = rng.choice([at for at, word in enumerate(own) if word != "T"])
                own[at : at + 1] = rng.choice([[], [own[at]] * 2])
            words += [*own, *update.split()]
            if step % every == every - 1 and evaluates != "nobody" and (evaluates != "rank 0" or rank == 0):
                words += (
                    loop(f"{loader} e", 3 + (evaluates == "uneven") * (rank % 2)) + f"{loader}!" * bool(loader)
                ).split()
        scripts.append(words)
    return scripts, fault


@pytest.mark.parametrize("seed", range(4))
def test_a_healthy_rank_is_never_blamed(seed):
    rng = random.Random(seed)
    for _ in range(100):
        scripts, fault = random_job(rng)
        mishap, victim = rng.choice([None, None, "killed", "gap"]), rng.randrange(len(scripts))
        if mishap == "killed":
            share = rng.random()
            scripts = [[*words[: int(share * len(words)) + rng.randint(0, 6)], "KILLED"] for words in scripts]
        trace = scripted(*map(" ".join, scripts))
        if mishap == "gap":
            first = rng.randrange(len(scripts[victim]) - 12)
            lose_events(trace, victim, first, first + rng.randint(1, 12), renumbered=rng.random() < 0.8)
        found = divergences(trace)
        context = str([mishap, fault, *(each.message for each in found), *map(" ".join, scripts)])
        assert {number for each in found for number in each.ranks} <= set(fault[:1] if fault else ()), context
        alarms = [(each.ranks, each.step) for each in found if each.severity != "info"]
        if not fault:
            assert alarms == [], context
        elif not mishap:
            assert alarms == [([fault[0]], fault[1])], context


@pytest.mark.parametrize("every", [1, 2, 5])
def test_an_evaluation_of_one_batch_is_no_part_of_the_next_step(every):
    def program(rank):
        train = [Fetch(), Run("block", 5, "forward"), Run("block", 10, "backward"), Call(), Optimize()]
        evaluate = [*[Fetch(line=65), Run("block", 4)] * (4 if rank == 0 else 1), Call("all_gather", line=67)]
        return (train * every + evaluate) * 3 + train

    assert {finding.severity for finding in divergences(simulate(program, 3))} <= {"info"}
