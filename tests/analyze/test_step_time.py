"""Where a step goes, on simulated runs."""

import random

import click
import numpy as np
import pytest

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.report.terminal_check import format_check
from tests.analyze.made_up import MS, compiled, loop, made_up
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import Call, Collect, Compiling, Fetch, Optimize, Run, Wait, Work
from tests.analyze.simulated_jobs import Layout
from tests.analyze.slow_runs import guarded, on_device, training


def parts_ms(trace, rank=None):
    return {part.name: round(part.ns / MS) for part in Analysis(trace).usual_step_time(rank).parts if part.ns > MS / 2}


def printed(trace):
    analysis = Analysis(trace)
    return click.unstyle(format_check(analysis, diagnose_analysis(analysis)))


def test_what_lies_inside_another_event_counts_once():
    def program(rank):
        for _ in range(8):
            yield from (Fetch(3 + 10 * rank), Run("model", 20, "forward", (Call(ms=5),)))
            yield from (Call(ms=30, wait=False), Run("model", 24, "backward"), Wait())
            yield Optimize(2, holds=(Run("update", 7), Collect(11)))

    trace = simulate(program, 2, jitter=0)
    own = {"model": 20, "model backward": 24, "update": 7, "optimizer": 2, "garbage collection": 11}
    assert parts_ms(trace) == own | {"loading": 3, "waiting": 21}
    assert parts_ms(trace, 1) == own | {"loading": 13, "waiting": 11}


def test_the_rest_goes_to_lines_by_their_samples():
    step = [Work(61, 15, "prepare"), Run("model", 30), Work(20, 19, "<module>", "backward"), Optimize(2)]
    parts = parts_ms(simulate(lambda rank: step * 300, 1))
    assert parts.pop("other", 0) + parts.pop("main (train.py:55)", 0) <= 2
    assert parts == pytest.approx(
        {"model": 30, "optimizer": 2, "prepare (train.py:15)": 61, "train.py:19, calling backward": 20}, abs=5
    )


def test_a_stall_has_few_samples_and_its_whole_time():
    step = [Work(20_000, 15, "download"), Run("model", 1), Work(1000, 19, "log"), Optimize(2)]
    assert parts_ms(simulate(lambda rank: step * 5, 1, jitter=0))["download (train.py:15)"] == pytest.approx(
        20_000, 0.02
    )


def test_no_line_is_named_where_samples_cannot_be_told_from_those_in_graphs():
    step = [Work(0.3, 15, "prepare"), Run("model", 0.6), Optimize(0.1)]
    usual = Analysis(simulate(lambda rank: step * 3000, 1)).usual_step_time()
    assert [part.kind for part in usual.parts] == ["graph", "optimizer", "other"]


def test_a_checkpoint_is_in_no_part():
    trace = training(lambda rank, step: {"prepare": 5000} if step % 5 == 0 else {"prepare": 0}, jitter=0)
    assert parts_ms(trace) == {"loading": 4, "model": 10, "model backward": 20, "optimizer": 2}


def test_fetches_of_another_thread_hold_up_no_one():
    trace = training(lambda rank, step: {}, steps=10)
    timeline = trace.ranks[0].timeline
    timeline.thread[timeline.rows_of("loader")] = 2
    assert "loading" not in parts_ms(trace)


def test_a_run_whose_steps_all_compile_has_no_usual_step():
    trace = simulate(lambda rank: [Compiling("model"), Run("model"), Optimize()] * 3, 1)
    assert Analysis(trace).usual_step_time() is None and "Usual step" not in printed(trace)


def test_a_device_s_times_are_said_to_be_the_host_s():
    text = printed(on_device(training(lambda rank, step: {}, steps=10, size=2, backend="nccl")))
    assert "launching collectives" in text and "These are the host's times" in text and "  waiting" not in text


def test_many_graphs_are_cut_short():
    text = printed(compiled(made_up(loop(" ".join(f"f{number}+{number}" for number in range(14)), 5))))
    assert "%  5 more graphs\n" in text
    assert "%  f13\n" in text and "%  f4\n" not in text


@pytest.mark.parametrize("seed", range(12))
def test_the_parts_add_up(seed):
    layout = Layout.random(random.Random(seed))
    analysis = Analysis(simulate(layout.program, layout.size, groups=layout.groups, seed=seed))
    for number in (0, layout.size - 1):
        usual = analysis.usual_step_time(number)
        assert usual.ns == int(np.median(analysis.steps[number].duration_ns[usual.steps]))
        assert sum(part.ns for part in usual.parts) == usual.ns and min(part.ns for part in usual.parts) > 0


def test_guards_take_no_longer_than_the_pause_before_the_call():
    assert (guarded(9000, 9000, pause_ms=0.1), guarded(9000, 9000, pause_ms=1)) == ([], ["warning"])
