"""What `diff --fail-on regression` lets pass."""

import pytest

import graphtrace
from graphtrace.model import CompileEvent, Frame
from tests.analyze.made_up import compiled, loop, made_up
from tests.support import SAMPLES, graphtrace_cli

BREAK = CompileEvent("graph-break", "Data-dependent branching", "", Frame("train.py", 9, "helper", "if x.any():"))
OTHER_BREAK = CompileEvent("graph-break", "Data-dependent branching", "", Frame("train.py", 12, "helper", "if y:"))
RECOMPILE, LIMIT, FAILURE = (CompileEvent(kind, "x == 1", "") for kind in ("recompile", "recompile-limit", "failure"))


def run(step="f g", **events):
    trace = compiled(made_up(loop(step, 4)))
    for entry in trace.ranks[0].compiles:
        entry.events = events.get(entry.function, [])
    return trace


def regressions(before, after):
    return [change.kind for change in graphtrace.diff(before, after).changes if change.regression]


@pytest.mark.parametrize(
    ("event", "kind"),
    [(BREAK, "new-break"), (RECOMPILE, "recompiles"), (LIMIT, "recompile-limit"), (FAILURE, "new-failure")],
)
def test_new_trouble_counts_and_mended_or_renamed_trouble_does_not(event, kind):
    assert regressions(run(), run(f=[event])) == [kind]
    assert regressions(run(), run("f g h", h=[event])) == [kind]
    assert regressions(run(f=[event]), run()) == []
    assert regressions(run(f=[event]), run("renamed g", renamed=[event])) == []


def test_a_mended_break_does_not_hide_a_new_one():
    assert regressions(run(f=[BREAK]), run(f=[BREAK, OTHER_BREAK])) == ["new-break"]
    assert regressions(run(f=[BREAK]), run(g=[OTHER_BREAK])) == ["new-break"]
    assert regressions(run(f=[RECOMPILE]), run(g=[RECOMPILE])) == ["recompiles"]


@pytest.mark.parametrize("step", ["g f", "f#8 g", "f#tanh g", "f g h", "f"])
def test_another_model_or_seed_is_no_regression(step):
    result = graphtrace.diff(run(), run(step))
    assert result.differs and not result.regressed


def test_a_run_that_compiles_nothing_any_more():
    assert regressions(run(), made_up("+5")) == ["new-eager"] and regressions(made_up("+5"), run()) == []


def test_a_function_that_dynamo_now_gives_up_on_counts_though_its_break_is_old():
    after = run(f=[BREAK])
    after.ranks[0].compiles[0].metrics["fail_type"] = "Unsupported"
    assert regressions(run(f=[BREAK]), after) == ["new-eager"]
    assert regressions(after, after) == regressions(after, run(f=[BREAK])) == []


def test_another_backend_is_one_change():
    after = run("f#tanh g#tanh")
    for graph in after.ranks[0].graphs:
        graph.backend = "aot_eager"
    result = graphtrace.diff(run(), after)
    (change,) = result.changes
    assert change.message.startswith("The backend went from inductor to aot_eager, for ")
    assert (result.differs, result.regressed, result.unchanged) == (True, False, [])


def test_a_run_that_hung_or_was_killed_says_so():
    healthy, killed = made_up(*[loop("f sync@0", 6)] * 2), made_up(*[loop("f sync@0", 6) + "KILLED:0"] * 2)
    hung = made_up(loop("f sync@0", 5) + "f sync@0? KILLED:20", loop("f sync@0", 5) + "KILLED:20")

    def told(before, after):
        changes = graphtrace.diff(before, after).changes
        return [(c.kind, c.message, c.regression) for c in changes if "error" in c.kind or c.kind == "ending"]

    assert told(healthy, hung) == [("new-error", "The run after hung.", True)]
    assert told(hung, healthy) == [("lost-error", "The run before hung.", False)]
    assert told(hung, hung) == [("ending", "The run before hung.", False), ("ending", "The run after hung.", False)]
    assert told(healthy, killed) == [("ending", "The run after was killed.", False)]


@pytest.mark.parametrize(("jobs", "code"), [(("before", "after"), 1), (("after", "before"), 0)])
def test_the_exit_code_on_real_runs(recorded, jobs, code):
    result = graphtrace_cli("diff", *map(recorded, jobs), "--fail-on", "regression")
    assert result.returncode == code and ("1 regression." if code else "No regression.") in result.stdout


def test_a_real_hang_is_in_the_first_line():
    result = graphtrace_cli("diff", SAMPLES / "straggler", SAMPLES / "hang", "--fail-on", "regression")
    assert result.returncode == 1 and result.stdout.splitlines()[0].endswith("The run after hung.")
