import copy
import json
import pickle
from dataclasses import replace

import click
import pytest

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.model import Compile, CompileEvent, CompileId
from graphtrace.report.terminal_check import format_check
from tests.analyze.made_up import MS, compiled, loop, made_up
from tests.support import SAMPLES, graphtrace_cli

PASS = " model> model< "
FIVE = loop(f"{PASS} sync@0", 5)


def links(trace):
    """Each finding's kind, with that of its cause."""
    return [(finding.kind, finding.cause and finding.cause.kind) for finding in graphtrace.diagnose(trace).findings]


def test_the_sample_hang_is_one_finding_with_two_effects():
    lines = graphtrace_cli("check", SAMPLES / "hang").stdout.splitlines()
    labels = [line.partition("]")[0] for line in lines if " [" in line]
    assert labels == ["error [hang", "  Effect [divergence", "  Effect [collective-mismatch"]
    printed = json.loads(graphtrace_cli("check", SAMPLES / "hang", "--json").stdout)
    assert [finding["cause"] for finding in printed["findings"]] == [None, 0, 0]


def test_causes_survive_copies():
    diagnosis = graphtrace.diagnose(graphtrace.load_trace(SAMPLES / "recompiles"))
    recompile, limit = diagnosis.findings
    assert [finding["cause"] for finding in diagnosis.to_json()["findings"]] == [None, 0]
    assert limit.cause is recompile and limit.without_code().cause == recompile.without_code() != recompile
    for twin in (pickle.loads(pickle.dumps(diagnosis)), copy.deepcopy(diagnosis)):
        assert twin == diagnosis and twin.to_json() == diagnosis.to_json()
        assert twin.findings[1].without_code() == limit.without_code()


def test_an_earlier_divergence_is_the_cause_of_the_hang():
    trace = made_up(f"{FIVE} {PASS} sync@0? KILLED:9", loop(f"{PASS} sync@0", 6, s2=PASS) + "KILLED:9")
    assert links(trace) == [("divergence", None), ("collective-mismatch", "divergence"), ("hang", "divergence")]


def test_an_error_never_goes_under_a_warning():
    eager = loop(f"{PASS} |", 6) + "KILLED:9"
    trace = made_up(eager, loop(f"{PASS} |", 6, s2="model>") + "KILLED:9", eager)
    assert links(trace) == [("hang", None), ("divergence", None)]


@pytest.mark.parametrize(("end", "kind"), [("? KILLED:9", "hang"), ("! RuntimeError:0", "raised")])
def test_a_collective_of_another_size_is_the_cause_of_the_end(end, kind):
    trace = made_up(*(f"{FIVE} {PASS} {sync}{end}" for sync in ("sync@0", "sync@0", "sync#8@0")))
    assert (kind, "collective-mismatch") in links(trace)
    analysis = Analysis(trace)
    text = click.unstyle(format_check(analysis, diagnose_analysis(analysis)))
    assert text.splitlines()[2].startswith("error [collective-mismatch]") and f"  Effect [{kind}]" in text


def test_a_mismatch_on_another_group_is_not_the_cause_of_a_hang():
    trace = made_up(*(f"{gather} {FIVE} {PASS} sync@0? KILLED:9" for gather in ("gather@1", "gather#8@1")))
    assert links(trace)[:2] == [("collective-mismatch", None), ("hang", None)]


def test_a_caught_exception_is_the_cause_of_what_it_skipped():
    assert links(made_up(loop("f g h", 6), loop("f g h", 6, s2="f! h")))[1] == ("divergence", "raised")
    assert links(made_up(loop("f g h", 6), loop("f g h", 6, s2="f! g h", s4="f h")))[1] == ("divergence", None)


def give_up(trace, number, function, event, status):
    """After its last execution, the rank gives up on compiling this function."""
    rank = trace.ranks[number]
    graph = next(graph for graph in trace.ranks[0].graphs if graph.function == function)
    start = rank.executions[-1].start_ns + 2 * MS
    entry = Compile(CompileId(7, 0), function, graph.filename, graph.line, status=status, start_ns=start)
    rank.compiles.append(replace(entry, events=[event]))
    return trace


@pytest.mark.parametrize(("function", "cause"), [("g", "recompile-limit"), ("f", None)])
def test_the_recompile_limit_is_the_cause_of_graphs_that_a_rank_leaves_out(function, cause):
    trace = made_up(loop("f g h", 8), loop("f g h", 6) + loop("f h", 2))
    give_up(trace, 1, function, CompileEvent("recompile-limit", "x == 1", ""), "limit")
    assert links(trace)[0] == ("divergence", cause)


@pytest.mark.parametrize(("error", "cause"), [("InductorError", "compile-failure"), ("ValueError", None)])
def test_a_failed_compile_is_the_cause_of_the_crash_that_it_raised(error, cause):
    failure = CompileEvent("failure", "InductorError: no kernels", "")
    assert ("crashed", cause) in links(give_up(made_up(loop("f g", 4) + f"{error}:0"), 0, "f", failure, "failed"))


def test_a_failed_compile_that_the_job_survived_is_not():
    failure = CompileEvent("failure", "InductorError: no kernels", "")
    trace = compiled(made_up(loop("f g", 4) + "InductorError:0"), lambda graph, number: number == 1 and failure)
    assert links(trace) == [("compile-failure", None), ("crashed", None)]


def test_a_wrong_recompute_is_the_cause_of_the_checkpoint_error():
    trace = made_up(loop("b> b> b<", 3) + "b> b>#8 b>#8 CheckpointError:0")
    assert ("crashed", "recompute-mismatch") in links(trace)


def test_a_break_that_dynamo_gave_up_at_is_why_nothing_was_compiled():
    trace = made_up("")
    event = CompileEvent("graph-break", "Graph break in a loop", "")
    trace.ranks[0].compiles.append(Compile(CompileId(0, 0), "f", status="empty", events=[event]))
    assert links(trace) == [("nothing-compiled", "graph-break"), ("graph-break", None), ("ran-eagerly", "graph-break")]


@pytest.mark.parametrize(("stall", "cause"), [(14, "straggler"), (1, None)])
def test_a_straggler_is_the_cause_of_its_slow_step(stall, cause):
    late = {f"s{step}": "+200 f sync@0" for step in range(12, 20)} | {f"s{stall}": "+9000 f sync@0"}
    assert links(made_up(loop("f sync@0", 20), loop("f sync@0", 20, **late)))[1] == ("slow-step", cause)


def test_on_a_gpu_the_hang_follows_from_the_collective_that_was_launched_last():
    scripts = [f"{FIVE} {PASS} {sync} KILLED:60" for sync in ("sync@0", "sync#8@0")]
    assert ("hang", "collective-mismatch") in links(made_up(*scripts, device="cuda"))
    assert ("hang", None) in links(made_up(*scripts))


def test_an_exception_of_its_own_does_not_follow_from_the_collective_that_others_wait_in():
    trace = made_up(f"sync#8@0 {FIVE} ValueError:0", f"sync@0 {FIVE} {PASS} sync@0? KILLED:0")
    assert ("crashed", None) in links(trace)
