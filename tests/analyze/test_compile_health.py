import graphtrace
from graphtrace.model import Compile, CompileEvent, CompileId, Frame
from tests.analyze.made_up import loop, made_up

RESIZED = "tensor 'x' size mismatch at index 0. expected 4, actual 3"
NO_GRAD = "GLOBAL_STATE changed: grad_mode"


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
