from dataclasses import replace

import numpy as np
import pytest

import graphtrace
from graphtrace.model import Compile, CompileEvent, CompileId, Frame
from tests.analyze.made_up import MS, compiled, dump_of, loop, made_up

RESIZED = "tensor 'x' size mismatch at index 0. expected 4, actual 3"
NO_GRAD = "GLOBAL_STATE changed: grad_mode"
BREAK = CompileEvent("graph-break", "Something odd", "")
FAILURE = CompileEvent("failure", "InductorError: no kernels", "")
LIMIT = CompileEvent("recompile-limit", "x == 1", "")


def finding_for(events, size="8"):
    """Each event has a compile of its own; the last of them made a graph with this input size."""
    trace = made_up(loop("f", 3) + loop(f"f#{size}", 3))
    rank = trace.ranks[0]
    rank.compiles += [Compile(CompileId(0, n), "f", "train.py", 3, events=[e]) for n, e in enumerate(events, 1)]
    rank.compiles[-1].graphs.append(rank.graphs[-1])
    (finding,) = graphtrace.diagnose(trace).findings
    return finding


def recompiles(*reasons):
    return [CompileEvent("recompile", reason, reason, None, (), None) for reason in reasons]


def test_one_recompile_for_evaluation_is_only_information():
    assert finding_for(recompiles(NO_GRAD)).severity == "info"
    assert finding_for(recompiles(NO_GRAD, NO_GRAD, NO_GRAD)).severity == "warning"


def test_a_harmless_first_cause_does_not_hide_the_one_that_comes_back():
    finding = finding_for(recompiles(NO_GRAD, "lr == 1", "lr == 2"))
    assert (finding.severity, "grad_mode and lr == 1" in finding.message) == ("warning", True)
    assert "as a tensor" in finding.fix


def test_automatic_dynamic_shapes_are_said_to_die_down():
    settled, static = finding_for(recompiles(RESIZED), size="s0"), finding_for(recompiles(RESIZED))
    assert "dynamic sizes" in settled.message and "dies down" in settled.fix
    assert "dynamic sizes" not in static.message and "pad" in static.fix


def test_the_break_at_a_scheduled_optimizer_is_pytorchs_own():
    def break_at(function, file):
        detail = f"marked that the function `{function}` in file `/lib/torch/{file}` should not be traced."
        here = Frame("train.py", 4)
        return [CompileEvent("graph-break", "Attempted to call function marked as skipped", detail, here, (), None)]

    assert finding_for(break_at("SGD.step", "optim/lr_scheduler.py")).kind == "internal-graph-break"
    assert finding_for(break_at("save", "serialization.py")).kind == "graph-break"


def only_compile(entry=None, ending="", **parts):
    """The findings on a rank that ran no graph."""
    trace = made_up(ending)
    trace.ranks[0].compiles += [entry] if entry else []
    vars(trace.ranks[0]).update(parts)
    return {finding.kind: finding for finding in graphtrace.diagnose(trace).findings}


def entry(status, *events, **parts):
    return Compile(CompileId(0, 0), "f", "train.py", 3, status=status, events=list(events), **parts)


def test_why_nothing_was_compiled():
    captured = {"dynamo_graph": dump_of("dynamo_graph", "")}
    for compile_, ending in [
        (None, "so everything ran eagerly."),
        (entry("ok", dumps=captured), "though Dynamo captured graphs."),
        (entry("failed", FAILURE, dumps=captured), "compiled or run."),
        (entry("failed", BREAK, FAILURE, metrics={"fail_type": "Unsupported"}), "so everything ran eagerly."),
    ]:
        assert only_compile(compile_)["nothing-compiled"].message.endswith(ending)


def test_a_rank_that_may_yet_have_compiled_or_that_exported_is_not_said_to_compile_nothing():
    assert "nothing-compiled" in only_compile(entry("empty"), "KILLED:0")
    assert "nothing-compiled" not in only_compile(entry("failed", FAILURE), "ValueError:0")
    assert "nothing-compiled" not in only_compile(dumps={"exported_program": dump_of("exported_program", "")})
    assert list(only_compile(events=[CompileEvent("missing-fake-kernel", "op has none", "")])) == ["export-problem"]
    assert list(only_compile(entry("unfinished"), processes=[])) == ["unfinished-compile"]


def test_giving_up_at_a_break_is_no_failure():
    found = only_compile(entry("failed", BREAK, FAILURE, metrics={"fail_type": "Unsupported"}))
    assert "compile-failure" not in found and "the whole function runs eagerly" in found["graph-break"].message
    assert "compile-failure" in only_compile(entry("failed", BREAK, FAILURE, metrics={"fail_type": "InductorError"}))


@pytest.mark.parametrize("event", [BREAK, FAILURE])
def test_pytorchs_hint_is_the_fix_where_we_have_none(event):
    assert finding_for([replace(event, detail="Why\n  Hint: Do this")]).fix == "Do this."
    assert bool(finding_for([event]).fix) == (event is FAILURE)


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        (["train.py", "/x/lib/python3.11/copy.py"], "graph-break"),
        (
            ["train.py", "/x/lib/python3.11/site-packages/torch/nn.py", "/x/lib/python3.11/copy.py"],
            "internal-graph-break",
        ),
        (["train.py", "/x/lib/python3.11/torch/nn.py"], "internal-graph-break"),
        (["/x/torch/nn.py", "/x/lib/python3.11/site-packages/timm/vit.py"], "graph-break"),
        (["/x/lib/python3.11/copy.py"], "internal-graph-break"),
    ],
)
def test_whose_break_it_is(files, kind):
    stack = tuple(Frame(file, 1, "inner") for file in files)
    finding = finding_for([replace(BREAK, location=stack[-1], stack=stack)])
    assert (finding.kind, "inner" in finding.functions) == (kind, not stack[-1].in_torch)


def test_breaks_are_told_apart_by_their_place_or_else_their_function():
    def breaks(place):
        trace = compiled(made_up("f g"), lambda graph, number: replace(BREAK, location=place))
        return len(graphtrace.diagnose(trace).findings)

    assert (breaks(Frame("train.py", 5)), breaks(None)) == (1, 2)


def test_a_mode_switch_is_no_excuse_once_the_limit_is_hit():
    trace = made_up(loop("f", 3))
    trace.ranks[0].compiles += [entry("ok", *recompiles(NO_GRAD)), entry("limit", replace(LIMIT, reason=NO_GRAD))]
    recompile, limit = graphtrace.diagnose(trace).findings
    assert recompile.severity == "warning" and "whenever none of its graphs fitted" in limit.message


def test_the_fix_is_for_what_can_be_avoided():
    assert "as a tensor" in finding_for(recompiles(NO_GRAD, NO_GRAD, "lr == 1")).fix
    assert "dynamic sizes" not in finding_for(recompiles("lr == 1", RESIZED), size="s0").message


@pytest.mark.parametrize(
    ("reasons", "words"),
    [
        (["a == 1"], "once because this guard failed: a == 1."),
        (["a == 1", NO_GRAD], "because these guards failed"),
        (["a == 1", "a == 2", NO_GRAD], "because guards such as these failed"),
    ],
)
def test_how_failed_guards_are_introduced(reasons, words):
    assert words in finding_for(recompiles(*reasons)).message.replace(" at step 3", "")


def hit_the_limit(script, before):
    """On `g`, just before this execution."""
    trace = made_up(script)
    rank = trace.ranks[0]
    graph = next(graph for graph in rank.graphs if graph.function == "g")
    start = rank.executions[before].start_ns - 1000
    rank.compiles.append(Compile(CompileId(0, 8), "g", graph.filename, graph.line, None, "limit", None, start))
    rank.compiles[0].events.append(LIMIT)
    return graphtrace.diagnose(trace).findings[0].message


@pytest.mark.parametrize(
    ("script", "before", "words"),
    [
        pytest.param(loop("f g", 8, s4="f", s6="f"), 9, "step 4 and ran eagerly in steps 4, 6;", id="last in its step"),
        pytest.param(loop(". g f", 8, s3=". f", s4=". f"), 7, "step 4 and ran eagerly in step 4;", id="marked"),
        pytest.param(loop("f g h", 8, s3="f h", s4="f h"), 12, "step 4 and ran eagerly in step 4;", id="mid-step"),
        pytest.param(loop("f g g h", 8, s4="f g h"), 18, "step 4 and ran eagerly in step 4;", id="one call of two"),
    ],
)
def test_the_steps_that_ran_eagerly(script, before, words):
    assert words in hit_the_limit(script, before)


@pytest.mark.parametrize(("way", "fix"), [("<", "Call it under torch.no_grad() if no backward follows."), ("", None)])
def test_a_graph_that_never_ran(way, fix):
    trace = made_up(f"f f g{way}")
    rank = trace.ranks[0]
    rank.executions, rank.graphs[1].compile_ns = rank.executions[:2], 2 * 10**9 if way else None
    (finding,) = graphtrace.diagnose(trace).findings
    assert finding.message.startswith("Compiled in 2 s but" if way else "Compiled but") and finding.fix == fix


@pytest.mark.parametrize(
    ("last_step", "expected"),
    [
        pytest.param("b>#8 b>#8 b<#8", [], id="a new graph for both"),
        pytest.param("b> b>#8 b<#8", [], id="no forward pass that the backward belongs to"),
        pytest.param("b> b>#8 b<", [("warning", 10)], id="a newer graph for the recompute"),
        pytest.param("b> b> b>#8 b<", [], id="not two forward graphs for each backward"),
        pytest.param("b> b>#8 b>#8 b<#8 b>#8 KILLED:0", [("warning", 13)], id="stopped before the backward"),
        pytest.param("b> b>#8 CheckpointError:0", [("error", 10)], id="PyTorch noticed"),
        pytest.param("b> b>#8 KILLED:0", [], id="two forward passes"),
    ],
)
def test_recomputes(last_step, expected):
    trace = made_up(loop(". b> b> b<", 3) + f". {last_step}")
    graphs = trace.ranks[0].graphs
    owners = {graph.fingerprint: Compile(graph.compile_id) for graph in graphs}
    for graph in graphs:
        graph.compile = owners[graph.fingerprint]
    found = [finding for finding in graphtrace.diagnose(trace).findings if finding.kind == "recompute-mismatch"]
    assert [(finding.severity, finding.index) for finding in found] == expected
    assert all("f32[8]" in finding.details[1] for finding in found)


def placed(script, at_ms, own_graph=None, timed=True, source="graphtrace"):
    """The step and index of a recompile that begins this long after the rank's start."""
    trace = made_up(script)
    rank = trace.ranks[0]
    recompile = entry("ok", *recompiles("x == 1"), start_ns=rank.start_ns + int(at_ms * MS), duration_ns=MS)
    first = rank.graphs[0]
    recompile.function, recompile.filename, recompile.line = first.function, first.filename, first.line
    if own_graph is not None:
        rank.graphs[own_graph].compile, recompile.graphs = recompile, [rank.graphs[own_graph]]
    if not timed:
        rank.executions = replace(rank.executions, start_ns=np.full(len(rank.executions), -1))
    rank.compiles, rank.order_source = [recompile], source
    finding = next(finding for finding in graphtrace.diagnose(trace).findings if finding.kind == "recompile")
    assert finding.spot.graph == (None if own_graph is None else f"graph_{own_graph}")
    return finding.step, finding.index


def test_where_a_compile_is_placed():
    steps = loop("+100 f g", 4, s3="+100 f#8 g")
    assert placed(steps, 150) == (1, 2)
    assert placed(steps, 150, own_graph=2) == placed(steps, 150, own_graph=2, timed=False) == (3, 6)
    assert placed(steps, 150, timed=False) == (None, None)
    assert placed(steps, 150, own_graph=2, timed=False, source="pytorch") == (None, None)
    assert placed(steps, 900) == (4, None)
    marked = "+50 " + loop(". +100 f", 4, s1=". +100")
    assert (placed(marked, 200), placed(marked, 10)) == ((1, 1), (None, 0))


def test_a_finding_names_the_ranks_unless_it_is_about_all():
    trace = compiled(made_up("f", "f"), lambda graph, number: BREAK)
    assert "only" not in graphtrace.diagnose(trace).findings[0].message
    trace.ranks[0].compiles[0].events.clear()
    assert "on rank 1 only" in graphtrace.diagnose(trace).findings[0].message


def test_compiles_without_a_function_are_told_apart_by_their_frame():
    trace = made_up("f")
    trace.ranks[0].compiles = [Compile(CompileId(n, 1), events=recompiles("x == 1")) for n in (3, 4)]
    assert [finding.message[:9] for finding in graphtrace.diagnose(trace).findings] == ["frame 3/1", "frame 4/1"]
