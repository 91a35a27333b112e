"""Each execution gets its own graph, however that was compiled."""

import functools
import json
import re
import uuid

import pytest

import graphtrace
from tests.record.helpers import SCRIPTS, artifacts, python, tlparse
from tests.support import job_environment

CACHES = ["cold", "warm", "off"]
NO_CACHES = {"TORCHINDUCTOR_FX_GRAPH_CACHE": 0, "TORCHINDUCTOR_AUTOGRAD_CACHE": 0}
# The function, direction and telling op of each execution.
EXPECTED = {
    "recompile": "choose inference sin, choose inference cos, choose inference sin",
    "equal_graphs": "first inference sin, second inference sin, first inference sin",
    "graph_break": "broken inference sin, broken inference cos",
    "lazy_backward": "early forward sin, late forward cos, late backward sin, early backward cos",
    "checkpointed": "block forward sin, block forward sin, block backward cos",
    "compiled_autograd": "compiled_autograd backward cos",
    "nested": "outer inference nest, inner inference cos, outer inference nest, inner inference cos",
    "raises": "failing inference nest",
    "threads": "shared inference sin, shared inference sin",
    "marks_inside": "marked inference sin, marked inference sin",
    "marks_between_breaks": "",
    "standalone": "None inference cos, None inference cos",
    "nothing_is_kept_alive": "None inference sin",
    "raw_graph_under_dynamo": "None inference mm",
    "reset": "afresh inference tanh",
}


class Run:
    def __init__(self, folder, tag, **env):
        self.folder = folder
        done = python(SCRIPTS / "scenarios.py", env=job_environment(folder, tag, **env))
        self.printed, self.stderr = json.loads(done.stdout), done.stderr

    @functools.cached_property
    def trace(self):
        return graphtrace.load_trace(self.folder)

    def executions(self, scenario):
        rank = self.trace.ranks[0]
        ends = [mark.index for mark in rank.marks[1:]] + [len(rank.executions)]
        [span] = [slice(mark.index, end) for mark, end in zip(rank.marks, ends, strict=True) if mark.label == scenario]
        return list(rank.executions[span])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Each warm run uses the cache that the other kind of process filled."""
    folder, ours, theirs = tmp_path_factory.mktemp("scenarios"), uuid.uuid4().hex, uuid.uuid4().hex
    return {
        "cold": Run(folder / "cold", ours),
        "cold without": Run(folder / "cold-without", theirs, GRAPHTRACE=0),
        "warm": Run(folder / "warm", theirs),
        "warm without": Run(folder / "warm-without", ours, GRAPHTRACE=0),
        "off": Run(folder / "off", None, **NO_CACHES),
    }


def op_in(dump):
    return "/".join(sorted(set(re.findall(r"\b(sin|cos|tanh|nest|mm)\(", re.sub(r"#.*|\.default", "", dump.text)))))


@pytest.mark.parametrize("cache", CACHES)
@pytest.mark.parametrize("scenario", EXPECTED)
def test_each_execution_has_its_own_function_and_dumps(runs, scenario, cache):
    graphs = [each.graph for each in runs[cache].executions(scenario) if each.graph.backend == "inductor"]
    for dump in ("output_code", "post_grad_graph"):
        found = [f"{graph.function} {graph.kind} {op_in(graph.dumps[dump])}" for graph in graphs]
        assert ", ".join(found) == EXPECTED[scenario], dump


@pytest.mark.parametrize("cache", CACHES)
def test_compile_ids(runs, cache):
    def ids(scenario):
        return [str(execution.graph.compile_id) for execution in runs[cache].executions(scenario)]

    assert ids("recompile") == ["0/0", "0/1", "0/0"]
    assert ids("equal_graphs") == ["1/0", "2/0", "1/0"]
    assert ids("graph_break") == ["3/0", "4/0"]
    assert ids("lazy_backward") == ["5/0", "6/0", "6/0", "5/0"]
    assert ids("compiled_autograd") == ["!0/8/0"]
    assert ids("standalone") == ["None", "None"]
    assert ids("reset") == ["0/0"]


@pytest.mark.parametrize("cache", CACHES)
def test_times_threads_and_outcomes(runs, cache):
    run = runs[cache]
    rank = run.trace.ranks[0]
    starts = [execution.start_ns for execution in rank.executions]
    assert starts == sorted(starts) and rank.start_ns <= starts[0] and starts[-1] <= rank.last_seen_ns
    assert all(execution.duration_ns > 0 for execution in rank.executions)
    outer, inner = run.executions("nested")[2:]
    assert outer.start_ns < inner.start_ns < inner.start_ns + inner.duration_ns < outer.start_ns + outer.duration_ns
    here, there = run.executions("threads")
    assert here.thread == outer.thread != there.thread
    assert [(e.graph.function, e.outcome) for e in rank.executions if e.outcome != "returned"] == [
        ("failing", "raised")
    ]


@pytest.mark.parametrize("cache", CACHES)
def test_a_clean_run_leaves_one_log_and_complains_only_of_its_lost_marks(runs, cache):
    run = runs[cache]
    assert [path.suffix for path in run.folder.iterdir()] == [".log"]
    assert run.trace.ranks[0].ended and run.trace.script == "scenarios.py"
    assert [problem.cause for problem in run.trace.problems] == ["marks-lost"]
    assert run.stderr.count("graphtrace") == 1


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_results_compile_counts_and_cache_hits_are_as_without_graphtrace(runs, cache):
    assert runs[cache].printed == runs[f"{cache} without"].printed
    assert ("fxgraph_cache_miss" in runs[cache].printed["counts"]["cache"]) == (cache == "cold")
    assert runs[f"{cache} without"].trace.ranks[0].order_source is None


def test_inputs_and_graphs_are_freed(runs):
    assert runs["cold"].printed["results"]["nothing_is_kept_alive"] == [True, True]


def test_steps_count_where_dynamo_falls_back_to_eager_but_not_inside_a_graph(runs):
    rank = runs["cold"].trace.ranks[0]
    assert len(rank.step_marks) == 2
    assert [mark.label for mark in rank.marks] == list(EXPECTED)


@pytest.mark.parametrize("cache", CACHES)
def test_the_log_holds_the_order_in_both_of_pytorchs_forms(runs, cache):
    [log] = runs[cache].folder.iterdir()
    graphs = [execution.graph for execution in runs[cache].trace.ranks[0].executions]
    assert [single["graph"] for single in artifacts(log, "inductor_graph_execution")] == [g.name for g in graphs]
    order = [{"compile_id": graph.compile_id and str(graph.compile_id)} for graph in graphs]
    assert artifacts(log, "graph_execution") == [{"graph_execution_order": order}]


def test_tlparse_is_as_content_as_without_our_records(runs, tmp_path):
    def status(name):
        return tlparse("--strict", "-o", tmp_path / "out", *runs[name].folder.iterdir()).returncode

    assert [status("cold"), status("warm")] == [status("cold without"), status("warm without")]
