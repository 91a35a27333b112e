import json

import pytest

import graphtrace
from graphtrace.model import Compile, CompileId, Executions
from tests.analyze.made_up import brief, dump_of, findings, loop, made_up

STEP = "model> model< sync@0"


def of_kind(kind, found):
    return [finding for finding in found if finding.kind == kind]


def without_order(trace):
    for rank in trace.ranks.values():
        rank.executions, rank.order_source, rank.processes = Executions(), None, []
    return trace


@pytest.mark.parametrize(
    ("odd", "words"),
    [("sync#8@0", "all_reduce (sum) of f32[8]"), ("sync#f16@0", "f16[4]"), ("gather@0", "all_gather of f32[4]")],
)
def test_a_collective_that_cannot_match(odd, words):
    found = findings(loop(STEP, 6), loop(STEP, 6), loop(STEP, 6, s3=f"model> model< {odd}"))
    (finding,) = of_kind("collective-mismatch", found)
    assert (*brief(finding), finding.index) == ("collective-mismatch", "error", [2], 3, 11)
    assert words in finding.message and "train.py:7" in finding.message


def test_a_skipped_collective_is_placed_where_it_was_skipped():
    found = findings(loop(STEP, 8), loop(STEP, 8, s2="model> model<"))
    assert [brief(finding) for finding in found] == [
        ("divergence", "error", [1], 2),
        ("collective-mismatch", "error", [1], 2),
    ]


def test_equal_collectives_from_different_functions_match():
    assert {f.severity for f in findings(loop(STEP, 5), loop(STEP, 5, s2="model> model< mean@0"))} == {"warning"}


def test_a_late_collective_still_matches():
    late = loop(STEP, 9, s2="model> model<", s5=f"{STEP} sync@0")
    assert {finding.severity for finding in findings(loop(STEP, 9), late)} == {"warning"}


def test_a_rank_that_fell_back_to_eager_may_still_take_part():
    trace = made_up(loop(STEP, 6), loop(STEP, 4) + loop("model> model< |", 2))
    trace.ranks[1].compiles.append(Compile(CompileId(1, 8), status="limit"))
    assert {finding.severity for finding in graphtrace.diagnose(trace).findings} == {"warning"}


def test_a_collective_that_only_one_rank_compiles():
    (finding,) = of_kind("collective-mismatch", findings(loop(STEP, 4), loop("model> model< |", 4)))
    assert finding.severity == "warning" and "only eager code" in finding.message


def test_a_collective_that_nothing_waits_for():
    (finding,) = findings(*[loop("unwaited@0", 3)] * 2)
    assert brief(finding) == ("unwaited-collective", "warning", [0, 1], None)


def test_without_an_order_graphs_are_compared_as_compiled():
    diagnosis = graphtrace.diagnose(without_order(made_up("f sync@0", "f#tanh sync#8@0")))
    assert [(f.kind, f.severity) for f in diagnosis.findings] == [
        ("graph-mismatch", "warning"),
        ("collective-mismatch", "warning"),
    ]
    assert any("no execution order" in line for line in diagnosis.not_checked)
    assert not any("order" in line or "issued" in line for line in diagnosis.checked)


def test_compile_sets_caches_and_estimates_are_compared():
    trace = without_order(made_up("f", "f", "f"))
    for number, rank in trace.ranks.items():
        names = ["f", "extra"] if number == 2 else ["f"]
        rank.compiles = [Compile(CompileId(n, 0), name, "train.py", n) for n, name in enumerate(names)]
        rank.graphs[0].cache = "miss" if number == 0 else "hit"
        estimate = json.dumps({"ops": [{"estimated_runtime_ns": 9000 if number == 1 else 3000}]})
        rank.graphs[0].dumps["inductor_runtime_and_tensor_meta"] = dump_of("estimate", estimate)
    assert [brief(finding) for finding in graphtrace.diagnose(trace).findings] == [
        ("compile-mismatch", "info", [2], None),
        ("estimate-mismatch", "info", [1], None),
        ("cache-mismatch", "info", [0], None),
    ]


def test_graphs_without_dumps_are_not_called_checked():
    trace = made_up(loop(STEP, 4), loop(STEP, 4))
    trace.ranks[1].graphs[2].dumps.clear()
    diagnosis = graphtrace.diagnose(trace)
    assert diagnosis.findings == []
    assert not any("issued" in line for line in diagnosis.checked)
    assert any("rank 1: the log lacks their dumps" in line for line in diagnosis.not_checked)


def test_a_dynamic_size_is_suspected_only_if_the_collective_fails():
    diagnosis = graphtrace.diagnose(made_up(loop(STEP, 5), loop(STEP, 5, s3="model> model< sync#s0@0")))
    assert {finding.severity for finding in diagnosis.findings} == {"info"}
    assert any("dynamic shapes" in line for line in diagnosis.not_checked)
    before = f"{loop(STEP, 3)} model> model<"
    found = findings(f"{before} sync@0! RuntimeError:0", f"{before} sync#s0@0? KILLED:0")
    assert brief(found[0]) == ("collective-mismatch", "error", [1], 3)
