"""Simulated runs. GRAPHTRACE_SWEEP_SEEDS=500 makes the sweeps long."""

import math
import os
import random

import numpy as np
import pytest

import graphtrace
from graphtrace.analyze.evidence.slowdowns.rise import find_rise
from graphtrace.model import CompileEvent
from tests.analyze.made_up import compiled, loop, made_up
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import Fetch, Run, Step, Work
from tests.analyze.slow_runs import (
    USUAL_MS,
    of_kind,
    on_device,
    severities,
    slower,
    taken_over,
    train_step,
    training,
    with_workers,
)

SEEDS = range(int(os.environ.get("GRAPHTRACE_SWEEP_SEEDS", "24")))


def kinds(trace):
    return [finding.kind for finding in graphtrace.diagnose(trace).findings]


def random_run(seed, change=lambda step, steps: {}, may_drift=True):
    """With noise, hiccups, a warm-up, evaluations, checkpoints and a machine whose load wanders or jumps."""
    rng = random.Random(seed)
    steps, scale = rng.choice([40, 60, 100, 300]), rng.choice([0.3, 1, 5])
    noise, warm_up = rng.choice([0.02, 0.1, 0.3]), rng.choice([0, 3, steps // 4])
    drift = rng.choice(["none", "wanders", "jumps"]) if may_drift else "none"
    evaluates, saves = (rng.choice([0, 5, 20, steps]) for _ in range(2))

    def program(rank):
        load = 0
        for step in range(steps):
            if drift == "wanders":
                load = min(max(load + rng.gauss(0, 0.08), 0), math.log(3))
            elif drift == "jumps" and rng.random() < 0.03:
                load = math.log(rng.uniform(1, 3))
            factor = scale * math.exp(load + rng.gauss(0, noise)) * (1 + 4 * (step < warm_up))
            parts = {name: ms * factor * math.exp(rng.gauss(0, noise)) for name, ms in USUAL_MS.items()}
            parts[rng.choice(list(parts))] *= 30 if rng.random() < 0.02 else 1
            yield from train_step({name: ms + scale * change(step, steps).get(name, 0) for name, ms in parts.items()})
            if evaluates and (step + 1) % evaluates == 0:
                yield from [Fetch(2, line=65), Run("model", 8 * scale)] * 10
            if saves and (step + 1) % saves == 0:
                yield Work(1000, 68, "save")

    return simulate(program, 1, seed=seed), steps


def test_healthy_runs_get_no_warning():
    found = {seed: severities("slowdown", random_run(seed)[0]) for seed in SEEDS}
    print(f"{sum(map(bool, found.values()))} notes in {len(SEEDS)} runs")
    assert [seed for seed in SEEDS if "warning" in found[seed]] == []


def test_without_drift_healthy_runs_get_no_note_either():
    assert [seed for seed in SEEDS if of_kind("slowdown", random_run(seed, may_drift=False)[0])] == []


def test_a_planted_slowdown_is_found_with_its_step_and_place():
    places = {"loader": "data loader", "prepare": "at prepare", "backward": "in model backward", "optimizer": "optimiz"}
    missed = []
    for seed in SEEDS:
        part = list(places)[seed % 4]
        trace, steps = random_run(seed, lambda step, steps, part=part: {part: 160 * (step >= steps * 0.6)}, False)
        near = [finding for finding in of_kind("slowdown", trace) if abs(finding.step - steps * 0.6) <= 2]
        missed += [seed] * ([(f.severity, places[part] in f.message) for f in near] != [("warning", True)])
    print(f"missed {missed} of {len(SEEDS)}")
    assert len(missed) <= 0.05 * len(SEEDS)


def test_the_sentence():
    (finding,) = of_kind("slowdown", slower(jitter=0, loader=104))
    assert finding.message == (
        "Steps went from 40 ms to 140 ms at step 60 and stayed there, losing 4 s; the extra time is in the data "
        "loader, at Tokens.__getitem__ (data.py:42)."
    )
    assert (finding.step, finding.index, finding.spot.index, finding.ranks) == (60, 120, 120, [])


@pytest.mark.parametrize("since", [0, 40])
def test_steps_that_keep_growing(since):
    (finding,) = of_kind("slowdown", training(lambda rank, step: {"prepare": 4 + 3 * max(0, step - since)}))
    assert finding.message.startswith("Steps keep growing from step") and "at prepare (train.py:15)" in finding.message
    assert finding.severity == "warning" and since <= finding.step <= since + 10


def test_a_rise_that_levels_off_does_not_keep_growing():
    (finding,) = of_kind("slowdown", training(lambda rank, step: {"prepare": 4 + 10 * min(max(0, step - 30), 20)}))
    assert "stayed there" in finding.message and 30 <= finding.step <= 45


@pytest.mark.parametrize(
    "is_slow",
    [
        lambda step: step < 30,
        lambda step: 40 <= step < 80,
        lambda step: step // 20 % 2 == 0,
        lambda step: step >= 97,
        lambda step: step >= 50 and step % 5 == 0,
    ],
    ids=["warm-up", "recovers", "phases", "last steps", "checkpoints that begin late"],
)
def test_what_is_no_slowdown(is_slow):
    assert kinds(training(lambda rank, step: {"prepare": 400} if is_slow(step) else {})) == []


def test_a_slow_start_does_not_hide_it():
    (finding,) = of_kind("slowdown", training(lambda rank, step: {"prepare": 4 if 30 <= step < 70 else 200}))
    assert finding.step == 70


@pytest.mark.parametrize(("part", "words"), [("loader", "in the data loader"), ("gc", "the garbage collector")])
def test_every_fourth_step_becomes_slow(part, words):
    (finding,) = of_kind("slowdown", training(lambda rank, step: {part: 400} if step >= 60 and step % 4 == 0 else {}))
    assert finding.step == 60 and "on average" in finding.message and words in finding.message


def test_an_evaluation_with_marked_steps_is_no_slowdown():
    training_step = [Step(), Run("model", 10, "forward"), Run("model", 20, "backward")]
    assert kinds(simulate(lambda rank: training_step * 30 + [Step(), Run("model", 300)] * 20, 1)) == []


def test_very_slow_steps_are_not_also_slow_steps_each():
    assert kinds(slower(prepare=6000)) == ["slowdown"]
    stalls = training(lambda rank, step: {"prepare": 900_000 if step == 80 else 6000 if step >= 60 else 4})
    assert [(f.kind, f.step) for f in graphtrace.diagnose(stalls).findings] == [("slowdown", 60), ("slow-step", 80)]


def test_one_slow_rank_is_a_straggler_and_no_more():
    assert kinds(training(lambda rank, step: {"loader": 200} if rank == 1 and step >= 60 else {}, size=3)) == [
        "straggler"
    ]


def test_all_ranks_slow_down_in_one_finding():
    (finding,) = graphtrace.diagnose(training(lambda r, step: {"loader": 200} if step >= 60 else {}, size=3)).findings
    assert (finding.kind, finding.ranks, finding.step) == ("slowdown", [], 60)


def test_a_machine_that_became_busier_is_a_note():
    (finding,) = of_kind("slowdown", slower(steps=200, **{name: 3 * ms for name, ms in USUAL_MS.items()}))
    assert finding.severity == "info" and finding.message.endswith("a busier machine would look the same.")


def test_a_service_that_idles_more_and_a_loader_s_reserve_are_notes():
    assert severities("slowdown", made_up(loop("+10 f", 30) + loop("+100 f", 30))) == ["info"]
    assert severities("slowdown", with_workers(slower(at=12, loader=100))) == ["info"]


def test_on_a_device_only_the_host_s_own_work_counts_early():
    diagnosis = graphtrace.diagnose(on_device(slower(backward=200)))
    assert diagnosis.findings == [] and any("a slowdown at step 60" in line for line in diagnosis.not_checked)
    (finding,) = of_kind("slowdown", on_device(slower(loader=200)))
    assert "the host's extra time is in the data loader" in finding.message


def test_only_a_dynamic_graph_gets_the_advice_to_turn_that_off():
    dynamic, static = (of_kind("slowdown", taken_over(20, new=size))[0] for size in ("s0", "8"))
    assert "dynamic=False" in dynamic.fix and static.fix is None and "took over from graph 0/0" in static.message


def test_eager_code_that_took_over_stands_under_the_limit():
    trace = compiled(made_up(loop(". f> g> g< f<", 20) + loop(". +100 g> g<", 20)))
    trace.ranks[0].compiles[0].events = [CompileEvent("recompile-limit", "x == 1", "")]
    (finding,) = of_kind("slowdown", trace)
    assert (finding.step, finding.cause.kind) == (20, "recompile-limit")


def test_a_leap_is_no_growth_though_the_machine_gets_busier_after_it():
    rise = find_rise(np.repeat([1.4, 22, 30, 34, 42], [30, 6, 6, 6, 12]))
    assert (rise.onset, rise.keeps_growing) == (30, False)
