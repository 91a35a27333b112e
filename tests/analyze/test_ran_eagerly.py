"""What the user compiled, and what ran without a graph."""

import pytest

import graphtrace
from tests.analyze.compile_cases import TRAINING_STEP, eager_evaluations
from tests.analyze.made_up import loop
from tests.analyze.real_findings import about, diagnosed, line_in, without_recorded_names


@pytest.fixture(scope="module")
def findings(recorded):
    return diagnosed(recorded("ran_eagerly"))


def test_nothing_else_is_said_to_run_eagerly_and_nothing_to_recompile(findings):
    eager = sorted(each.functions[0] for each in findings if each.kind == "ran-eagerly")
    assert eager == ["Generator.forward", "Sparse.forward", "first", "looped", "pick"]
    assert "recompile" not in {each.kind for each in findings}


def test_a_break_in_a_checkpoint_leaves_the_whole_block_eager(recorded, tmp_path):
    for folder in (recorded("ran_eagerly"), without_recorded_names(recorded("ran_eagerly"), tmp_path)):
        finding = about(diagnosed(folder), "ran-eagerly", "All of Sparse.forward")
        assert f"{line_in('ran_eagerly', 'x = route(x)')} is inside a checkpoint" in finding.message
        assert finding.cause.kind == "graph-break" and "torch.compiler.disable" in finding.cause.message
        assert {each.graph.function for each in graphtrace.load_trace(folder).ranks[0].executions[:6]} == {
            "Dense.forward"
        }


def test_a_break_in_a_loop_leaves_the_function_eager(findings):
    finding = about(findings, "ran-eagerly", "looped")
    assert "inside a loop" in finding.message and finding.cause.kind == "graph-break"


def test_one_missing_compiler_is_one_failure_which_suppress_errors_hid(findings):
    (failure,) = [each for each in findings if each.kind == "compile-failure"]
    hidden = about(findings, "ran-eagerly", "suppress_errors")
    assert failure.functions == hidden.functions == ["first", "second", "third"]
    assert hidden.cause == failure and "C++ compiler" in failure.fix


def test_a_wrapper_that_was_never_called(findings):
    model, function = (about(findings, "ran-eagerly", name) for name in ("Generator", "pick"))
    assert line_in("ran_eagerly", "model = torch.compile") in model.message and "model.forward" in model.fix
    assert (model.severity, function.severity) == ("warning", "warning") and "model.forward" not in function.fix


def test_a_job_that_was_cut_short_might_yet_have_called_it(recorded):
    trace = graphtrace.load_trace(recorded("ran_eagerly"))
    trace.ranks[0].processes[0].__dict__["error"] = "KeyboardInterrupt"
    diagnosis = graphtrace.diagnose(trace)
    assert not any("never called" in each.message for each in diagnosis.findings)
    assert not any("torch.compile returned" in text for text in diagnosis.checked)


def test_the_trainers_evaluation_goes_round_the_compiled_model(recorded):
    finding = about(diagnosed(recorded("trainer")), "ran-eagerly", "its 15 batches ran no compiled graph")
    assert "after steps 3, 7, 11 went round LlamaForCausalLM.forward" in finding.message
    assert (finding.severity, finding.step) == ("info", 3)


@pytest.mark.parametrize(
    ("between", "batches"),
    [
        pytest.param("V +90 V +90 V +90 V!", 3, id="to the loader's end"),
        pytest.param("V +90 V +90 V +90", 3, id="cut short"),
        pytest.param("T +90 T +90 T!", 2, id="from the line that feeds training"),
        pytest.param("V e V e V e V!", None, id="compiled"),
        pytest.param("V V +90 e V e V!", None, id="compiled, and read ahead"),
        pytest.param("V V V V V!", None, id="only counted"),
        pytest.param("T +90 T +90 T f> f< f> f< f> f< O", None, id="fetched ahead for accumulation"),
        pytest.param("T +90 V f> f< O T +90 V f> f< O", None, id="zipped"),
    ],
)
def test_what_counts_as_an_evaluation(between, batches):
    found = eager_evaluations(f"{loop(TRAINING_STEP, 3)} {between} {loop(TRAINING_STEP, 3)}")
    assert [f"its {batches} batches" in finding.message for finding in found] == [True] * bool(batches)


def test_a_pass_over_the_data_before_training_is_no_evaluation():
    assert eager_evaluations("V +90 V +90 V!" + loop(TRAINING_STEP, 3)) == []
