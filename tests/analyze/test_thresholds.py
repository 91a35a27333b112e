"""For each threshold: a case on either side of it, and the proof that this threshold is what parts them."""

import json
from dataclasses import replace

import pytest

import graphtrace
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.model import Compile, CompileEvent, CompileId, Span
from tests.analyze.compile_cases import evaluation_is_a_warning, evaluation_of, fix_for_a_dynamic_graph_of
from tests.analyze.late_programs import is_straggler, waits_for_a_compile
from tests.analyze.made_up import MS, compiled, dump_of, findings, loop, made_up, step_sizes
from tests.analyze.recorded_endings import (
    is_named_if_seen_after_its_peers_failed,
    saving_is_a_hang,
    watcher_says_nothing_compiled,
    watcher_sees_a_hang,
)
from tests.analyze.scripted import counted
from tests.analyze.slow_runs import CASES as SLOW_CASES

SYNC = "f sync@0"


def kinds(trace):
    return [finding.kind for finding in graphtrace.diagnose(trace).findings]


def hangs(*scripts):
    return "hang" in kinds(made_up(*scripts))


def hangs_on_a_gpu(steps, seconds):
    return "hang" in kinds(made_up(f"{loop('f> f<', steps)} KILLED:{seconds}", device="cuda"))


def late(delays, step=SYNC, steps=12, others=None):
    """The stragglers, where rank 1 is late by these milliseconds in these steps, and rank 0 by `others`."""
    scripts = (
        loop(step, steps, **{f"s{n}": f"+{ms} {step}" for n, ms in own.items()}) for own in (others or {}, delays)
    )
    return [finding for finding in findings(*scripts) if finding.kind == "straggler"]


def from_step_4(ms):
    return dict.fromkeys(range(4, 12), ms)


def joins_the_step_before(calls):
    return step_sizes(made_up(loop("a> b> b< a<", 6, s3="a> " * calls + "a> b> b< a<")))[1][2] > 4


def runs_another_program(own_steps):
    other = loop("s> s> s< s< opt_step", own_steps) + loop("s> s< opt_step", 20 - own_steps)
    return len(Analysis(made_up(loop("s> s< opt_step", 20), other)).programs) > 1


def one_program(shared):
    scripts = (loop("a " * shared + f"{own} " * (10 - shared), 3) for own in "bc")
    return len(Analysis(made_up(*scripts)).programs) == 1


def compared_for_lateness(steps):
    trace = made_up(loop("f g", 20), loop("f g", 20), loop("f g", steps) + "KILLED:0", loop("f g", 20, s19="f"))
    return "stragglers among ranks 0-3" in graphtrace.diagnose(trace).checked


def blamed_for_missing_an_evaluation(evaluations):
    odd = {f"s{3 * number + 2}": "m> m< score" for number in range(evaluations)}
    return findings(loop("m> m<", 12, **odd), loop("m> m<", 12, **odd | {"s2": "m> m<"}))[0].ranks == [1]


def taken_for_stages(waiting_passes):
    first = loop("s>#embedding +90 s<#embedding", 1 + waiting_passes)
    first += loop("s>#embedding s<#embedding", 20 - waiting_passes)
    return findings(first, loop("s> s<", 21))[0].severity == "info"


def stuck_in_a_compile(begun_before_last_event_ms):
    trace = made_up(loop("f", 5) + "KILLED:0")
    rank = trace.ranks[0]
    span = Span("compile", rank.last_seen_ns - begun_before_last_event_ms * MS, None)
    rank.compiles.append(Compile(CompileId(1, 0), "g", status="unfinished", spans=[span]))
    return kinds(trace) == ["died-in-compile"]


def still_runs(silent_seconds, found):
    trace = made_up(loop("f", 5) + "KILLED:0")
    rank = trace.ranks[0]
    rank.processes = [replace(rank.processes[0], running=found)]
    trace.read_at_ns = rank.last_seen_ns + silent_seconds * 1000 * MS
    return kinds(trace) == ["running"]


def placed_in_its_own_graph(own_ms):
    step = f"f own+{own_ms} +{200 - own_ms} sync@0"
    return "inside own" in findings(loop(SYNC, 12), loop(step, 12))[0].message


def warned_of_mode_switches(switches):
    event = CompileEvent("recompile", "GLOBAL_STATE changed: grad_mode", "")
    trace = compiled(made_up(" ".join(f"f#{n}" for n in range(switches + 1))), lambda graph, n: n > 0 and event)
    return graphtrace.diagnose(trace).findings[0].severity == "warning"


def estimates_differ(estimate):
    trace = made_up("f", "f")
    for rank, ns in zip(trace.ranks.values(), (1000, estimate), strict=True):
        text = json.dumps({"ops": [{"estimated_runtime_ns": ns}]})
        rank.graphs[0].dumps["inductor_runtime_and_tensor_meta"] = dump_of("estimate", text)
    return kinds(trace) == ["estimate-mismatch"]


def slow_step(usual_ms, slow_ms):
    return kinds(made_up(loop(f"+{usual_ms} f", 9, s4=f"+{slow_ms} f"))) == ["slow-step"]


def quick_steps_show_it(quick):
    """Only against its quick steps does a rank show as late, where the other waits for it in the same gap."""
    return bool(late(dict.fromkeys(range(quick, 101), 200), "f g |", 101))


# A question, an input for which the answer is no, and one for which it is yes.
CASES = {
    "WARM_UP_UPDATE_RATIO": (lambda runs: "order" in counted("f> f< O" + loop("e", runs)), 8, 9),
    "FED_BY_LOADER_SHARE": (lambda batches: "loader" in counted(loop("T e", batches) + "T!" + loop("g", 10)), 9, 10),
    "MOST_EXTRA_CALLS": (joins_the_step_before, 3, 4),
    "SAME_PROGRAM_SHARE": (one_program, 4, 5),
    "SHORT_RECORD_SHARE": (compared_for_lateness, 9, 10),
    "OWN_PROGRAM_SHARE": (runs_another_program, 12, 13),
    "FEWEST_SCHEDULED_STEPS": (blamed_for_missing_an_evaluation, 2, 3),
    "STAGES_TAKE_TURNS_SHARE": (taken_for_stages, 15, 16),
    "HANG_LEAST_NS": (lambda s: hangs(loop("f", 5) + f"KILLED:{s}"), 1.4, 1.6),
    "HANG_MEDIAN_STEPS": (lambda s: hangs(loop("+1000 f", 5) + f"KILLED:{s}"), 2.9, 3.1),
    "HANG_SLOWEST_STEPS": (lambda s: hangs(loop("f", 7, s3="+4000 f") + f"KILLED:{s}"), 5.9, 6.1),
    "HANG_WITHOUT_STEPS_NS": (lambda s: hangs(f"f KILLED:{s}"), 1.9, 2.1),
    "HANG_IN_COMPILE_OR_START_NS": (lambda s: hangs(f"KILLED:{s}"), 1790, 1810),
    "HANG_WHILE_RUNNING_NS": (lambda seconds: saving_is_a_hang(seconds, "running", others=()), 14, 17),
    "WATCH_PATIENCE_NS": (watcher_sees_a_hang, 115, 125),
    "WATCH_STEPS_WITHOUT_A_GRAPH": (lambda steps: watcher_says_nothing_compiled(20, steps), 8, 9),
    "HANG_IN_A_MEANT_PAUSE_NS": (lambda seconds: saving_is_a_hang(seconds, "running"), 290, 310),
    "HANG_KILLED_IN_A_MEANT_PAUSE_NS": (lambda seconds: saving_is_a_hang(seconds, "killed"), 4.8, 6.2),
    "CLOCK_ERROR_NS": (is_named_if_seen_after_its_peers_failed, 220, 180),
    "SIMULTANEOUS_END_NS": (
        lambda s: "died" in kinds(made_up(*(loop("+2000 f", 5) + f"KILLED:{idle}" for idle in (0, s)))),
        2.9,
        3.1,
    ),
    "OPEN_COMPILE_SLACK_NS": (stuck_in_a_compile, 1100, 900),
    "RUNNING_ELSEWHERE_NS": (lambda s: still_runs(s, found=None), 16, 14),
    "RUNNING_HERE_NS": (lambda s: still_runs(s, found=True), 121, 119),
    "LATE_LEAST_NS": (lambda ms: bool(late(from_step_4(ms))), 24, 26),
    "LATE_LEAST_SHARE": (lambda ms: bool(late(from_step_4(ms), "f +1000 sync@0")), 145, 155),
    "QUICK_STEP_QUANTILE": (quick_steps_show_it, 5, 6),
    "FEWEST_LATE_STEPS": (lambda n: bool(late(dict.fromkeys(range(4, 4 + n), 200))), 2, 3),
    "SHORT_RUN_STEPS": (lambda steps: bool(late(dict.fromkeys(range(4, 7), 200), steps=steps)), 21, 20),
    "ON_TIME_CREDIT": (lambda every: bool(late(dict.fromkeys(range(5, 400, every), 200), steps=400)), 6, 5),
    "NOISE_SHARE": (lambda ms: late(from_step_4(300) | {3: ms})[0].step == 3, 95, 105),
    "WORST_STRAGGLER_RATIO": (
        lambda ms: bool(late(dict.fromkeys(range(8, 12), ms), others=dict.fromkeys(range(2, 6), 100))),
        390,
        410,
    ),
    "MAIN_PLACE_SHARE": (placed_in_its_own_graph, 95, 105),
    "ALWAYS_LATE_SHARE": (lambda n: "From step" in late(dict.fromkeys(range(2, 2 + n), 200))[0].message, 7, 8),
    "LATE_JITTER_RATIO": (lambda ms: is_straggler(ms, steps=8, jitter_ms=20), 38, 42),
    "CLEARLY_LATE_JITTER_RATIO": (lambda ms: is_straggler(ms, steps=5, jitter_ms=50), 190, 210),
    "SHARED_HOST_RATIO": (lambda ms: is_straggler(ms, steps=8, cause="forward", compute_ms=100), 140, 160),
    "FEWEST_STEADY_STEPS": (lambda steps: is_straggler(50, steps), 5, 6),
    "CLEARLY_LATE_NS": (lambda ms: is_straggler(ms, steps=4), 95, 105),
    "COLLECTOR_LEAST_SHARE": (lambda ms: is_straggler(ms, steps=5, cause="gc", compute_ms=300), 200, 240),
    "FEWEST_COLLECTOR_PAUSES": (lambda steps: is_straggler(200, steps, cause="gc"), 4, 5),
    "COMPILE_WAIT_LEAST_NS": (lambda ms: waits_for_a_compile(0, ms), 900, 1100),
    "COMPILE_WAIT_RATIO": (lambda ms: waits_for_a_compile(5000, ms), 9500, 10500),
    "BACKLOG_OF_AN_EXECUTION_NS": (lambda s: hangs_on_a_gpu(50, s), 49, 51),
    "BACKLOG_LEAST_NS": (lambda s: hangs_on_a_gpu(3, s), 11.5, 12.5),
    "BACKLOG_MOST_NS": (lambda s: hangs_on_a_gpu(500, s), 295, 305),
    "SLOW_STEP_LEAST_NS": (lambda ms: slow_step(1, ms), 4900, 5100),
    "SLOW_STEP_RATIO": (lambda ms: slow_step(1000, ms), 19500, 20500),
    **SLOW_CASES,
    "MOST_MODE_SWITCHES": (warned_of_mode_switches, 2, 3),
    "SLOWER_DYNAMIC_GRAPH_RATIO": (lambda ms: "mark_dynamic" not in fix_for_a_dynamic_graph_of(ms), 19, 21),
    "EVALUATION_WORK_SHARE": (lambda ms: bool(evaluation_of(ms)), 23, 27),
    "EAGER_EVALUATION_LEAST_NS": (lambda ms: evaluation_is_a_warning(ms, step_ms=1), 7000, 8000),
    "EAGER_EVALUATION_SHARE": (lambda ms: evaluation_is_a_warning(ms, step_ms=90_000), 19_000, 21_000),
    "ESTIMATE_RATIO": (estimates_differ, 1090, 1110),
}


@pytest.mark.parametrize("name", [name for name in vars(thresholds) if name.isupper() and name[0] != "_"])
def test_either_side(name, monkeypatch):
    question, no, yes = CASES[name]
    assert (question(no), question(yes)) == (False, True)
    value, moved = getattr(thresholds, name), set()
    for factor in (0.6, 1.5):
        monkeypatch.setattr(thresholds, name, value * factor)
        moved.add((question(no), question(yes)))
    assert moved == {(False, False), (True, True)}
