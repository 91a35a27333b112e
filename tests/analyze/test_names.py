"""Functions go by the names that their authors know, and places are the user's own lines."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace.analyze.wording import graph_name
from graphtrace.model import Compile, CompileEvent, CompileId, Frame, Graph
from graphtrace.read.compiles.locations import Sources
from graphtrace.read.compiles.wrappers import wrapped_in_log
from tests.analyze.made_up import dump_of
from tests.analyze.real_findings import about, diagnosed, line_in, without_recorded_names


def compiles(folder):
    return graphtrace.load_trace(folder).ranks[0].compiles


@pytest.mark.parametrize("env", [{}, {"GRAPHTRACE": 0}], ids=["recorded", "PyTorch's log alone"])
def test_decorators_are_seen_through_and_other_closures_are_not(recorded, env):
    first = compiles(recorded("wrapped", **env))[:4]
    assert [entry.function for entry in first] == ["Encoder.forward", "Decoder.forward", "scale", "step"]
    assert all(entry.filename.endswith("wrapped.py") for entry in first)


def test_a_wrapped_function_has_its_own_first_line_and_its_name_on_every_screen(recorded):
    rank = graphtrace.load_trace(recorded("wrapped")).ranks[0]
    decoder = rank.executions[1].graph
    assert f"wrapped.py:{decoder.line}" == line_in("wrapped", "@as_float")
    assert decoder.label == rank.timeline[int(rank.timeline.rows_of("graph")[1])].name == "Decoder.forward"
    assert {(graph.function, graph.label) for graph in rank.graphs if graph.optimizer} == {("step", "SGD.step")}


def test_a_module_with_one_child_is_not_taken_for_a_wrapper_of_it(recorded):
    assert compiles(recorded("wrapped"))[4].function == "Experts.forward"


def test_recording_names_changes_no_frame_break_or_recompile(recorded):
    def outline(folder):
        return [
            (str(entry.compile_id), entry.metrics.get("co_name"), entry.status, [event.kind for event in entry.events])
            for entry in compiles(folder)
        ]

    assert outline(recorded("wrapped")) == outline(recorded("wrapped", GRAPHTRACE=0))


def test_a_hugging_face_model_has_its_class_with_or_without_the_recorder(recorded, tmp_path):
    for folder in (recorded("generate"), without_recorded_names(recorded("generate"), tmp_path)):
        ((function, filename, _),) = {(entry.function, entry.filename, entry.line) for entry in compiles(folder)}
        assert function == "LlamaForCausalLM.forward" and filename.endswith("/llama/modeling_llama.py")


def test_breaks_in_a_package_outside_site_packages_are_one_at_the_users_line(recorded):
    finding = about(diagnosed(recorded("wrapped")), "graph-break", "toolbox")
    assert finding.message.startswith(f"logs breaks the graph at {line_in('wrapped', 'toolbox.report')}")
    assert [detail.partition(":")[0] for detail in finding.details] == ["report (toolbox.py"] * 2


def test_a_failure_in_lightning_is_placed_on_the_line_that_logs(recorded):
    findings = diagnosed(recorded("lightning_log", check=False))
    assert [(each.kind, each.cause and each.cause.kind) for each in findings] == [
        ("compile-failure", None),
        ("crashed", "compile-failure"),
    ]
    failure = findings[0]
    assert line_in("lightning_log", 'self.log("loss"') in failure.message and "inspect.py" not in failure.message
    assert "inspect.py" in failure.details[0] and "outside compiled code" in failure.fix
    assert "self.log" not in failure.without_code().message


@pytest.mark.parametrize(
    ("function", "name"),
    [("forward", "backward of forward"), ("Net.forward", "backward of Net.forward"), ("block", "block backward")],
)
def test_a_backward_reads_as_one_graph(function, name):
    assert graph_name(Graph("graph_0", kind="backward", function=function)) == name


SCRIPT, MODEL = Frame("/job/train.py", 9, "<module>"), Frame("/job/model.py", 5, "forward")
BESIDE_TORCH, EDITABLE = Frame("/opt/libs/timm/vit.py", 7, "forward"), Frame("/src/kit/kit/log.py", 3, "log")
TORCH, STANDARD = Frame("/opt/libs/torch/nn/x.py", 1, "f"), Frame("/usr/lib/python3.11/inspect.py", 2, "g")


@pytest.mark.parametrize(
    ("stack", "expected"),
    [
        ((SCRIPT, MODEL, BESIDE_TORCH, TORCH), MODEL),
        ((SCRIPT, MODEL, EDITABLE, STANDARD), MODEL),
        ((SCRIPT, BESIDE_TORCH, STANDARD), BESIDE_TORCH),
        ((SCRIPT, TORCH), TORCH),
    ],
)
def test_the_place_of_a_break_is_inside_the_compiled_function(stack, expected):
    sources = Sources({0: "/opt/libs/torch/_dynamo/convert_frame.py"}, ["/src/kit/"], [SCRIPT])
    event = CompileEvent("graph-break", "", "", stack[-1], stack)
    assert sources.location_of(event, Compile(CompileId(0, 0)), {(stack[1].filename, stack[1].function)}) == expected


def test_a_script_beside_torch_is_still_the_users():
    test = Frame("/pytorch/test/test_misc.py", 1, "fn")
    assert Sources({0: "/pytorch/torch/_dynamo/convert_frame.py"}, [], [test]).is_users(test)


PIECES = [
    "\n| +- GuardManager: source=L['args'], type=<class 'tuple'>",
    "\n| +- GuardManager: source=L['fn'], accessed_by=X, type=<class 'function'>",
    "\n| +- TYPE_MATCH: ___check_type_id(L['self']._modules, 1)",
    *("  # ", "self.f(*args)", "a.py:1 in f", "(", "\\", "'"),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4)), st.sampled_from([MODEL, TORCH]), st.text(max_size=4))
def test_any_guards_give_a_named_function_or_none(pieces, frame, name):
    dumps = {"guards": dump_of("guards", "".join(pieces))}
    found = wrapped_in_log(Frame(frame.filename, 1, name), dumps, (), ())
    assert found is None or found.function
