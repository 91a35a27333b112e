"""Real CPU profiles, recorded together with a trace. Some tests edit one to stand for another release or clock."""

import csv
import json
import re
import shutil

import pytest

import graphtrace
from tests.support import SAMPLES, graphtrace_cli

# Each step runs block and project, forward and backward.
FIRST, SECOND = range(8, 16), range(20, 24)


@pytest.fixture(scope="module")
def folder(recorded):
    return recorded("profiled", ranks=2)


@pytest.fixture(scope="module")
def logs(folder):
    return sorted(folder.glob("*.log"))


@pytest.fixture(scope="module")
def trace(folder):
    return graphtrace.load_trace(folder)


@pytest.fixture
def edited(folder, tmp_path):
    def edit(change):
        profile = json.loads((folder / "profiles/first_1.json").read_text())
        change(profile)
        (tmp_path / "edited.json").write_text(json.dumps(profile))
        return tmp_path / "edited.json"

    return edit


def measured(rank):
    return {index: each.device_ns for index, each in enumerate(rank.executions) if each.device_ns is not None}


def first_of(trace):
    return {index: ns for index, ns in measured(trace.ranks[1]).items() if index in FIRST}


def without_marks_of_graphs(profile):
    profile["traceEvents"] = [event for event in profile["traceEvents"] if "CompiledFxGraph" not in event["name"]]


def in_another_process(profile):
    for event in profile["traceEvents"]:
        event["pid"] = event["tid"] = 1


def test_profiles_in_the_folder_go_to_their_ranks_and_executions(trace, folder):
    assert trace.problems == []
    assert [f"_{use.rank}.json" in use.file and use.is_per_execution for use in trace.profiles] == [True] * 4
    for number, rank in trace.ranks.items():
        assert list(measured(rank)) == [*FIRST, *SECOND]
        assert rank.executions[0].kernels == ()
        for execution in (rank.executions[index] for index in measured(rank)):
            assert 0 < execution.device_ns == sum(each.duration_ns for each in execution.kernels)
            assert execution.device_ns < execution.duration_ns
        logged = json.loads((folder / f"profiles/first_{number}.json").read_text())["traceEvents"]
        products = sorted(round(event["dur"] * 1000) for event in logged if event["name"] == "aten::mm")
        kernels = [kernel for index in FIRST for kernel in rank.executions[index].kernels]
        assert sorted(kernel.duration_ns for kernel in kernels if kernel.name == "aten::mm") == products


def test_each_direction_and_backend_has_its_own_kernels(trace):
    ran = trace.ranks[0].executions[8:12]
    names = {(each.graph.function, each.graph.kind): " ".join(k.name for k in each.kernels) for each in ran}
    assert re.fullmatch(r"aten::addmm \w*cpp_fused_sin_0 aten::mm", names["block", "forward"])
    assert "cpp_fused_cos" in names["block", "backward"]
    assert names["project", "forward"] == "aten::mm aten::tanh"
    assert names["project", "backward"].startswith("aten::tanh_backward aten::mm")


def test_a_profile_changes_no_finding(trace, logs):
    assert graphtrace.diagnose(trace).findings == graphtrace.diagnose(graphtrace.load_trace(logs)).findings


@pytest.mark.parametrize("shift_ms", [-3000, 0.15, 7, 2500])
def test_a_clock_that_was_set_meanwhile_changes_nothing(trace, logs, edited, shift_ms):
    def shift(profile):
        profile["baseTimeNanoseconds"] += round(shift_ms * 10**6)

    shifted = measured(graphtrace.load_trace(logs, edited(shift)).ranks[1])
    assert list(shifted) == list(FIRST)
    assert shifted[8] == first_of(trace)[8]


def test_torch_2_8_has_no_mark_for_a_graph_and_may_be_cut_before_its_base_time(trace, logs, edited):
    def as_2_8(profile):
        without_marks_of_graphs(profile)
        del profile["baseTimeNanoseconds"], profile["distributedInfo"]

    assert measured(graphtrace.load_trace(logs, edited(as_2_8)).ranks[1]) == first_of(trace)


def test_it_is_said_when_cpp_kernels_were_not_profiled(trace, logs, edited):
    def as_by_default(profile):
        profile["traceEvents"] = [event for event in profile["traceEvents"] if "cpp_fused" not in event["name"]]

    assert not any(use.lacks_cpp_kernels for use in trace.profiles)
    assert (
        "leave out C++ kernels" in graphtrace_cli("order", *logs, edited(as_by_default), "--strict", check=True).stderr
    )


def test_another_run_is_joined_by_key(recorded, folder, trace):
    (warm_log,) = recorded("profiled", "warm", ranks=1).glob("*.log")
    done = graphtrace_cli("check", warm_log, folder / "profiles/first_0.json")
    assert "joined by key" in done.stderr
    rank = graphtrace.load_trace(warm_log, folder / "profiles/first_0.json").ranks[0]
    assert {graph.cache for graph in rank.graphs if graph.function == "block"} == {"hit"}
    for kind in ("forward", "backward"):
        cold = [e for e in trace.ranks[0].executions[8:16] if (e.graph.function, e.graph.kind) == ("block", kind)]
        own = [each for each in rank.executions if (each.graph.function, each.graph.kind) == ("block", kind)]
        assert [each.device_ns for each in own] == [min(each.device_ns for each in cold)] * 6
    assert all(each.device_ns is None for each in rank.executions if each.graph.function == "project")


def test_a_profile_in_a_folder_of_several_runs_stays_with_its_own(recorded, folder, tmp_path):
    shutil.copytree(folder, tmp_path / "cold")
    shutil.copy(next(recorded("profiled", "warm", ranks=1).glob("*.log")), tmp_path)
    cold, warm = graphtrace.load_runs(tmp_path)
    assert (len(measured(cold.ranks[0])), measured(warm.ranks[0]), warm.problems) == (12, {}, [])


def test_without_keys_another_run_needs_the_names_of_kernels(logs, edited):
    def change(profile):
        without_marks_of_graphs(profile)
        in_another_process(profile)

    trace = graphtrace.load_trace(logs, edited(change))
    assert {graph.function for graph in trace.ranks[1].graphs if graph.profile} == {"block"}
    assert "2 graphs that this run does not have" in trace.problems[0].message


def test_a_profile_of_another_job_matches_nothing(folder):
    trace = graphtrace.load_trace(SAMPLES / "one_process", folder / "profiles/first_0.json")
    assert [problem.cause for problem in trace.problems] == ["profile-unused"]
    assert measured(trace.ranks[0]) == {}
    assert "device_ns" not in trace.ranks[0].executions.to_columns()


@pytest.mark.parametrize("name", ["a100", "mi300x"])
def test_an_equal_compile_id_is_no_match(logs, public_logs, name):
    trace = graphtrace.load_trace(logs, public_logs / f"profiler/{name}.json.gz")
    assert "matches nothing" in trace.problems[0].message


def test_a_log_made_without_graphtrace_gets_its_order_from_the_profile(trace, logs, folder, tmp_path):
    text = re.sub(r'(?m)^.*\] \{"(graphtrace_|.*graph_execution).*\n(\t.*\n)*', "", logs[1].read_text())
    (tmp_path / logs[1].name).write_text(text)
    rank = graphtrace.load_trace(tmp_path, folder / "profiles/first_1.json").ranks[1]
    assert rank.order_source == "profile"
    seen = [(each.graph.function, each.graph.kind, each.device_ns) for each in rank.executions[:2]]
    assert seen == [("block", "forward", first_of(trace)[8]), ("block", "backward", first_of(trace)[9])]


def test_exports_gain_a_last_column_and_a_track(trace, logs, folder, tmp_path):
    tables = {}
    for name, paths in {"with": [folder], "without": logs}.items():
        graphtrace_cli("export", *paths, "-o", tmp_path / f"{name}.csv", check=True)
        tables[name] = list(csv.reader((tmp_path / f"{name}.csv").read_text().splitlines()))
    assert [row[:-1] for row in tables["with"]] == tables["without"]
    assert [row[-1] for row in tables["with"][:25]] == ["device_ns"] + [
        str(each.device_ns or "") for each in trace.ranks[0].executions
    ]
    graphtrace_cli("export", folder, "-o", tmp_path / "timeline.json", check=True)
    events = json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]
    kernels = [event for event in events if event.get("cat") == "kernel" and event["pid"] == 1]
    assert [event["name"] for event in kernels] == [k.name for each in trace.ranks[0].executions for k in each.kernels]
    assert graphtrace.load_trace(folder, tmp_path).problems == []


def test_no_command_writes_over_a_profile(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "t")
    assert graphtrace_cli("export", tmp_path / "t", "-o", tmp_path / "t/profiles/first_0.json").returncode == 2
