import json

import pytest

import graphtrace
from graphtrace.model import Compile, CompileId, Executions
from tests.analyze.made_up import brief, compiled, dump_of, findings, loop, made_up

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


def rewritten(trace, old, new, numbers=None):
    """With this text replaced in the graphs of these ranks, or of all."""
    for number in numbers or trace.ranks:
        for graph in trace.ranks[number].graphs:
            graph.dumps["post_grad_graph"] = dump_of("graph", graph.dumps["post_grad_graph"].text.replace(old, new))
    return trace


def mismatches(trace):
    return [brief(finding) for finding in of_kind("collective-mismatch", graphtrace.diagnose(trace).findings)]


def test_a_collective_that_is_returned_is_the_callers_to_wait_for():
    trace = rewritten(made_up(*[loop("unwaited@0", 3)] * 2), "return (y,)", "return (z,)")
    (finding,) = graphtrace.diagnose(trace).findings
    assert finding.severity == "info" and finding.message.endswith("so its caller must wait.")
    assert findings("unwaited@0")[0].message.endswith("never waits for it.")


@pytest.mark.parametrize(
    ("call", "line"),
    [
        ("all_reduce.default(y, 'sum', None)", "whose process group the graph does not name"),
        ("isend.default(y, 1, 0, '0')", "sends, receives"),
    ],
)
def test_what_cannot_be_matched_by_group_is_left_out_and_said_to_be(call, line):
    trace = made_up(loop(STEP, 4), loop(STEP, 4, s2="model> model< sync#8@0"))
    diagnosis = graphtrace.diagnose(rewritten(trace, "all_reduce.default(y, 'sum', '0')", call))
    assert of_kind("collective-mismatch", diagnosis.findings) == []
    assert any(line in text for text in diagnosis.not_checked)


def test_ranks_may_send_different_amounts_in_an_all_to_all():
    trace = made_up(loop("sync@0", 4), loop("sync#8@0", 4))
    assert mismatches(rewritten(trace, "all_reduce.default(y, 'sum'", "all_to_all_single.default(y, [2], [2]")) == []


def test_a_dynamic_size_matches_any_on_either_side():
    assert mismatches(made_up(loop("sync#s0@0", 4), loop("sync@0", 4))) == []


def test_each_broken_group_is_a_finding():
    found = mismatches(made_up(*[loop("sync@0 mean@1", 3)] * 2, loop("sync#8@0 mean#8@1", 3)))
    assert found == [("collective-mismatch", "error", [2], 0)] * 2


def test_of_two_ranks_the_one_that_left_the_order_is_blamed_for_an_unequal_call():
    for culprit in (0, 1):
        scripts = [loop(STEP, 6)] * 2
        scripts[culprit] = loop(STEP, 6, s3="model> model< gather@0")
        assert mismatches(made_up(*scripts)) == [("collective-mismatch", "error", [culprit], 3)]


def test_the_finding_points_at_the_blamed_rank():
    trace = made_up(loop(STEP, 4), "init " + loop("model> model< sync#8@0", 4), loop(STEP, 4))
    (finding,) = of_kind("collective-mismatch", graphtrace.diagnose(trace).findings)
    assert (finding.ranks, finding.spot.rank, finding.index) == ([1], 1, 3)


@pytest.mark.parametrize(("end", "severity", "words"), [("", "warning", "may not"), ("KILLED:0", "error", "cannot")])
def test_a_fallback_to_eager_excuses_only_a_job_that_ended_well(end, severity, words):
    trace = made_up(loop(STEP, 6) + end, loop(STEP, 6, s2="model> model< |") + end)
    trace.ranks[1].compiles.append(Compile(CompileId(1, 8), status="limit"))
    (finding,) = of_kind("collective-mismatch", graphtrace.diagnose(trace).findings)
    assert finding.severity == severity and f"{words} match" in finding.message


def test_a_collective_that_only_one_rank_compiles_and_hangs_in_is_an_error():
    assert mismatches(made_up("a sync@0? KILLED:9", "b c"))[0][1] == "error"


def test_a_collective_of_fixed_size_that_fails_is_reported_once():
    assert len(mismatches(made_up(*(f"{loop(STEP, 3)} model> model< sync{v}@0? KILLED:9" for v in ("", "#8"))))) == 1


def test_other_ops_beside_an_equal_collective_are_no_collective_mismatch():
    assert mismatches(without_order(made_up("sync@0", "sync#tanh@0"))) == []


@pytest.mark.parametrize(
    ("odd", "others", "severity"),
    [("f#8", 1, "info"), ("f#8", 2, "warning"), ("f#4", 1, "warning")],
    ids=["other inputs too", "other inputs, but a majority", "the same inputs"],
)
def test_other_ops_may_be_another_part_of_the_model(odd, others, severity):
    trace = rewritten(made_up(*[loop("f", 3)] * others, loop(odd, 3)), "relu", "tanh", [others])
    assert graphtrace.diagnose(trace).findings[0].severity == severity


def test_ranks_that_both_switch_graphs_are_not_blamed():
    (finding,) = findings(loop("f", 2) + loop("f#sin", 2), loop("f", 2) + loop("f#tanh", 2))
    assert brief(finding) == ("graph-mismatch", "warning", [], 2)


def test_a_rank_that_skipped_the_graph_takes_no_side_on_its_content():
    found = findings(loop("f g", 5), loop("f g", 5, s2="f g#tanh"), loop("f g", 5, s2="f"), loop("f g", 5))
    (finding,) = of_kind("graph-mismatch", found)
    assert finding.ranks == [1] and "on ranks 0, 3 but" in finding.message


def test_a_graph_without_dumps_differs_from_none():
    for number in (0, 1):
        trace = made_up(loop("f", 3), loop("f", 3))
        trace.ranks[number].graphs[0].dumps.clear()
        assert graphtrace.diagnose(trace).findings == []


def test_what_one_rank_alone_compiled_is_left_to_the_order_where_that_shows_it():
    def kinds(trace):
        return [finding.kind for finding in graphtrace.diagnose(trace).findings]

    assert kinds(compiled(made_up(loop("f g", 4) + "log", loop("f g", 4)))) == ["divergence"]
    assert kinds(without_order(compiled(made_up("f log", "f")))) == ["compile-mismatch"]
    assert kinds(compiled(made_up(loop("f g", 4) + "log", loop("f g", 4) + "KILLED:0"))) == ["killed"]
    trace = compiled(made_up("f", "f"))
    trace.ranks[0].compiles.append(Compile(CompileId(5, 0), "no_graph"))
    assert kinds(trace) == ["compile-mismatch"]


def test_a_broadcast_is_named_with_its_root_and_brings_no_ranks_together():
    trace = made_up(*[loop("f sync@0", 12)] * 2)
    for number in trace.ranks:
        rewritten(trace, "all_reduce.default(y, 'sum'", f"broadcast.default(y, {number}", [number])
    diagnosis = graphtrace.diagnose(trace)
    assert "rank 1 issued broadcast (root 1)" in diagnosis.findings[0].message
    assert any("equally late" in line for line in diagnosis.not_checked)


def test_the_call_is_found_in_a_graph_that_has_several():
    wait = "wait_tensor.default(z)"
    more = "".join(
        f'\n        {name}: "f32[4][1]cpu" = torch.ops._c10d_functional.{call}'
        for name, call in (("a", "broadcast.default(y, 0, '1')"), ("b", "isend.default(y, 1, 0, '0')"))
    )
    trace = rewritten(made_up(loop("sync@0", 3), loop("sync#8@0", 3)), wait, wait + more)
    first, second = of_kind("collective-mismatch", graphtrace.diagnose(trace).findings)
    assert "rank 1 issued all_reduce" in first.message and "rank 1 issued broadcast" in second.message


def test_where_the_order_names_no_one_the_minority_of_the_calls_is_blamed():
    calls = ("sync@0", "mean@0", "gather@0")
    assert mismatches(made_up(*(loop(STEP, 5, s2=f"model> model< {call}") for call in calls)))[0][2] == [2]


def test_a_rank_that_was_killed_may_not_have_got_to_a_compile():
    trace = compiled(made_up("f", "f KILLED:0"))
    trace.ranks[0].compiles.append(Compile(CompileId(5, 0), "no_graph"))
    assert of_kind("compile-mismatch", graphtrace.diagnose(trace).findings) == []


def test_graphs_of_ordered_ranks_are_not_paired_as_compiled():
    trace = made_up("f#8 " + loop("f g", 4), loop("f g", 4), "h")
    trace.ranks[0].executions = trace.ranks[0].executions[1:]
    trace.ranks[2].executions, trace.ranks[2].order_source = Executions(), None
    assert of_kind("graph-mismatch", graphtrace.diagnose(trace).findings) == []


def test_other_shapes_on_a_third_rank_do_not_split_the_majority_on_ops():
    assert brief(findings(loop("f", 3), loop("f#8", 3), loop("f#tanh", 3))[0]) == ("graph-mismatch", "warning", [2], 0)
