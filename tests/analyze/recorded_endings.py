"""Simulated jobs that stand still, for the tests of hangs and of their thresholds."""

from dataclasses import replace

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.analyze.watching import Watching
from graphtrace.model import Compile, CompileId
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import FOREVER, Call, Die, Fetch, Optimize, Run, Work
from tests.analyze.simulated_records import MS

STEP = (Fetch(), Run("block", 5, "forward"), Run("block", 9, "backward"), Call(called="backward"), Optimize())
SAVE = (Work(FOREVER, 80, "save"),)
BARRIER = (Call("barrier", line=81),)


def training(at_step_7, others=(), step=STEP, steps=9):
    """`at_step_7` holds, by rank, what it does before that step. The other ranks do `others` there."""
    return lambda rank: [*step * 7, *at_step_7.get(rank, others), *step * (steps - 7)]


def diagnosis(program, size=3, **options):
    return graphtrace.diagnose(simulate(program, size, **options))


def verdict(program, size=3, **options):
    return diagnosis(program, size, **options).findings[0]


def watcher_sees_a_hang(seconds, patience_s=None, action=SAVE, others=(), size=3):
    trace = simulate(training({0: action}, others), size, ending="running", wait_s=seconds)
    watching = Watching(patience_s and patience_s * 1000 * MS, frozenset(trace.ranks))
    return diagnose_analysis(Analysis(trace, watching)).findings[0].kind == "hang"


def watcher_says_nothing_compiled(*steps_by_rank):
    trace = simulate(lambda rank: [Optimize()] * steps_by_rank[rank] + [*SAVE], len(steps_by_rank), ending="running")
    for rank in trace.ranks.values():
        rank.compiles.append(Compile(CompileId(0, 0), "f", "train.py", 3, status="empty", start_ns=1))
    findings = diagnose_analysis(Analysis(trace, Watching(None, frozenset(trace.ranks)))).findings
    return any(finding.kind == "nothing-compiled" for finding in findings)


def saving_is_a_hang(seconds, ending, others=BARRIER):
    return verdict(training({0: SAVE}, others), ending=ending, wait_s=seconds).kind == "hang"


def is_named_if_seen_after_its_peers_failed(ms):
    """Rank 1 dies on another host."""
    trace = simulate(training({1: [Die()]}), 2, skew_ms=0.001)
    survivor, dead = trace.ranks[0], trace.ranks[1]
    failure = survivor.timeline[-1]
    dead.processes[0] = replace(dead.processes[0], last_seen_ns=failure.start_ns + failure.duration_ns + ms * MS)
    return graphtrace.diagnose(trace).findings[0].kind == "died"
