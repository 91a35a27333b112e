"""Each recompile has its real cause, each cause one finding, and each finding a fix that fits."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace.model import Compile, CompileEvent, CompileId, Span
from graphtrace.read.compiles.nearest import nearest_first
from tests.analyze.made_up import dump_of, loop, made_up
from tests.analyze.real_findings import about, diagnosed, line_in


@pytest.fixture(scope="module")
def wrapped(recorded):
    return diagnosed(recorded("wrapped"))


def test_generation_has_three_recompiles_with_three_causes(recorded):
    (finding,) = diagnosed(recorded("generate"))
    assert finding.message.startswith("LlamaForCausalLM.forward (modeling_llama.py:") and "3 times" in finding.message
    causes = ["len(kwargs)", "expected 5, actual 9", "expected 12, actual 16"]
    assert [finding.message.count(cause) for cause in causes] == [1, 1, 1]
    assert all(cause in detail for cause, detail in zip(causes, finding.details, strict=True))
    assert line_in("generate", "model.generate") in finding.message and "deprecation.py" not in finding.message


def test_the_trainer_recompiles_once_for_the_length_of_its_input(recorded):
    (finding,) = [each for each in diagnosed(recorded("trainer")) if each.severity != "info"]
    assert finding.kind == "recompile" and finding.message.startswith("LlamaForCausalLM.forward (modeling_llama.py:")
    assert "recompiled once" in finding.message and "size mismatch at index 1" in finding.message


def test_compiled_autograd_recompiles_too(recorded):
    trace = graphtrace.load_trace(recorded("compiled_autograd"))
    assert all(graph.compile_id for graph in trace.ranks[0].graphs)
    assert [each.graph.function for each in trace.ranks[0].executions] == ["forward", "compiled autograd"] * 8
    findings = graphtrace.diagnose(trace).findings
    assert [each.kind for each in findings] == ["recompile", "recompile"]
    backward = about(findings, "recompile", f"compiled autograd ({line_in('compiled_autograd', 'loss.backward')})")
    assert "twice at steps 1, 3" in backward.message and ".grad was None" in backward.message
    assert "at step 3 it only followed forward" in backward.message
    assert "once at step 3" in about(findings, "recompile", "expected 4, actual 6").message


def test_a_size_that_touches_three_frames_is_said_once(wrapped):
    finding = about(wrapped, "recompile", "head")
    assert finding.message.startswith("pipeline") and "recompiled once" in finding.message
    assert len(finding.details) == 3 and finding.functions == ["pipeline", "head"]


def test_the_cause_is_the_guard_of_the_nearest_compile(wrapped):
    first, second = about(wrapped, "recompile", "modal").details
    assert "mode == 'sin'" in first and "expected 4, actual 5" in second


@pytest.mark.parametrize(
    ("name", "fits", "does_not"),
    [
        ("frozen", "requires_grad", "evaluation"),
        ("reshaped", f"The code at {line_in('wrapped', 'return x + sum')} needs that size", "mark_dynamic"),
        ("static", "With dynamic=False", "mark_dynamic"),
        ("SGD.step", "lr=torch.tensor", "the number"),
    ],
)
def test_the_fix_fits(wrapped, name, fits, does_not):
    fix = about(wrapped, "recompile", name).fix
    assert fits in fix and does_not not in fix


def test_marking_a_size_is_not_advised_where_the_dynamic_graph_is_the_slow_one(recorded):
    fix = about(diagnosed(recorded("slower_after_new_shape")), "recompile", "blur").fix
    assert "dynamic=False" in fix and "mark_dynamic" not in fix


def test_an_optimizer_past_the_limit_is_said_to_run_eagerly(wrapped):
    limit = about(wrapped, "recompile-limit", "SGD.step")
    assert "ran eagerly" in limit.message and limit.cause.kind == "recompile"
    assert line_in("wrapped", "update()") in limit.message and "output_graph.py" not in limit.message


def guards(*conditions):
    return {"guards": dump_of("guards", "".join(f"| +- EQUALS_MATCH: {each}  # a.py:1 in f\n" for each in conditions))}


@given(st.lists(st.integers(0, 63), min_size=3, max_size=8, unique=True))
def test_the_nearest_compile_differs_in_the_fewest_guards_wherever_it_is_listed(settings):
    *olds, new = [
        Compile(CompileId(0, number), dumps=guards(*(f"flag{bit} == {flags >> bit & 1}" for bit in range(6))))
        for number, flags in enumerate(settings)
    ]
    reasons = [f"0/{number}: guard{number} == 1" for number in range(len(olds))]
    ordered = nearest_first(reasons, new, {old.compile_id: old for old in olds})
    distances = [(flags ^ settings[-1]).bit_count() for flags in settings[:-1]]
    assert sorted(ordered) == reasons and distances[reasons.index(ordered[0])] == min(distances)


def test_at_the_limit_a_value_is_nearer_than_a_mode():
    reasons = ["0/1: GLOBAL_STATE changed: grad_mode", "0/0: tag == 'a'"]
    assert nearest_first(reasons, Compile(CompileId(0, 2)), {})[0] == reasons[1]


def recompiled(*reasons, kind="recompile", settings=None, **parts):
    """The findings where the functions f0, f1 and so on recompile one after the other, each taking a second longer."""
    trace = made_up(loop("f", 3))
    metrics = json.dumps({"compilation_metrics": {"dynamo_config": json.dumps(settings or {})}})
    for number, reason in enumerate(reasons):
        entry = Compile(CompileId(number, 1), f"f{number}", "train.py", number, status="ok")
        entry.events = [CompileEvent(kind, reason.partition("\n")[0].partition("  #")[0], reason)]
        entry.spans, entry.dumps = [Span("compile", 0, (number + 1) * 10**9)], {"metrics": dump_of("metrics", metrics)}
        trace.ranks[0].compiles.append(replace(entry, **parts))
    return graphtrace.diagnose(trace).findings


def resized(was, now):
    return f"tensor 'x' size mismatch at index 0. expected {was}, actual {now}"


@pytest.mark.parametrize(
    ("reasons", "leads"),
    [
        ((resized(4, 6), resized(32, 48), resized(3, 5)), ["f0"]),
        ((resized(4, 6), resized(9, 2)), ["f1", "f0"]),
        ((resized(4, 6), "lr == 4"), ["f1", "f0"]),
        (("a == True", "b == True"), ["f1", "f0"]),
        (("GLOBAL_STATE changed: grad_mode", "self.training == True"), ["f0"]),
    ],
)
def test_only_one_change_is_one_finding_and_the_costliest_comes_first(reasons, leads):
    assert [finding.functions[0] for finding in recompiled(*reasons)] == leads


def test_an_unfinished_recompile_has_no_time():
    for status in ("unfinished", "unknown"):
        assert "0 ns" not in about(recompiled("a == 1", status=status, spans=[]), "recompile", "f0").details[0]


def test_pytorchs_hint_comes_first_unless_it_says_nothing_or_has_been_taken():
    def fix(*hints, **settings):
        text = "\n  Hint: ".join(["Data-dependent branching", *hints])
        return recompiled(text, kind="graph-break", settings=settings)[0].fix

    ours, switch = fix(), "Set torch._dynamo.config.capture = True"
    assert fix("Please report an issue to PyTorch.", "Do this.") == f"Do this. {ours}"
    assert fix(switch, capture=False) == f"{switch}. {ours}" and fix(switch, capture=True) == ours


def test_a_hint_in_a_guard_comes_first():
    hint = "torch.compile considers integer attributes of the nn.Module to be static. Convert it into a tensor."
    assert recompiled(f"self.step == 1  # a.py:1 in f (HINT: {hint})")[0].fix.startswith(hint)


def test_a_limit_that_was_raised_already_is_not_to_be_raised():
    fixes = [recompiled("a == 1", kind="recompile-limit", settings={"recompile_limit": n})[0].fix for n in (8, 64)]
    assert ["raise" in fix for fix in fixes] == [True, False]
