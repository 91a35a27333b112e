"""Graphs of other backends, compiled optimizers and marks in compiled code."""

import json
import signal
import subprocess
import sys

import pytest

import graphtrace
from tests.record.helpers import SCRIPTS, python
from tests.support import JOB_TIMEOUT_S, graphtrace_cli, job_environment

WHOLE = "0/0 wave forward, 0/1 wave inference"
SPLIT = "0/0 wave forward, 0/0 wave backward, 0/1 wave inference"
TWICE = "0/0 product inference, 0/0 product inference"
# The backends of each scenario, and its executions.
EXPECTED = {
    "eager": ("eager", WHOLE),
    "aot_eager": ("aot_eager", SPLIT),
    "decomposed": ("aot_eager_decomp_partition", SPLIT),
    "cudagraphs": ("cudagraphs", SPLIT),
    "module": ("<lambda>", WHOLE),
    "disabled": ("<lambda>", WHOLE),
    "compiled_again": ("<lambda>", WHOLE),
    "an_object": ("Interpreting", WHOLE),
    "made_by_aot_autograd": ("aot_autograd", SPLIT),
    "calls_aot": ("on_aot", SPLIT),
    "calls_inductor": ("inductor", SPLIT.replace("wave", "product")),
    "calls_inductor_late": ("inductor", TWICE),
    "calls_torch_compile_late": ("inductor", TWICE),
    "nested": ("eager inductor", ", ".join(["0/0 outer inference, 1/0 product inference"] * 2)),
    "raises": ("aot_eager", "0/0 pick inference"),
    "overridden": ("aot_eager", "0/0 wave inference"),
    "left_alone": ("", ""),
}


class Run:
    """All scenarios, and then death in a compile."""

    def __init__(self, folder, cache, **env):
        command = [sys.executable, SCRIPTS / "backends.py", "die"]
        env = job_environment(folder, **env, TORCHINDUCTOR_CACHE_DIR=cache)
        done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=JOB_TIMEOUT_S)
        assert done.returncode == -signal.SIGKILL, done.stderr
        self.folder, self.printed, self.stderr = folder, json.loads(done.stdout.splitlines()[-1]), done.stderr
        self.trace = graphtrace.load_trace(folder)
        self.rank = self.trace.ranks[0]

    def executions(self, scenario):
        marks = self.rank.marks
        ends = [mark.index for mark in marks[1:]] + [len(self.rank.executions)]
        [span] = [slice(mark.index, end) for mark, end in zip(marks, ends, strict=True) if mark.label == scenario]
        return list(self.rank.executions[span])

    def graphs(self, scenario):
        return [execution.graph for execution in self.executions(scenario)]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Run(tmp_path_factory.mktemp("backends"), tmp_path_factory.mktemp("cache"))


def test_results_frames_graphs_breaks_and_cache_keys_are_as_without_graphtrace(run, tmp_path):
    without = Run(tmp_path / "trace", tmp_path / "cache", GRAPHTRACE=0)
    assert run.printed == without.printed

    def compiles(rank):
        # By the frame's own name, as the recorder knows better what a wrapper stands for.
        return [
            (str(each.compile_id), each.attempt, each.metrics.get("co_name"), len(each.events))
            for each in rank.compiles
        ]

    def dynamo_graphs(rank):
        return [each.dumps["dynamo_graph"].text for each in rank.compiles if "dynamo_graph" in each.dumps]

    def cache_keys(rank):
        dumps = [dump for each in rank.compiles for dump in each.dumps.values()]
        return [json.loads(dump.text)["key"] for dump in dumps if dump.name.endswith(("_cache_miss", "_cache_hit"))]

    assert compiles(run.rank) == compiles(without.rank)
    assert dynamo_graphs(run.rank) == dynamo_graphs(without.rank)
    assert cache_keys(run.rank) == cache_keys(without.rank) != []


@pytest.mark.parametrize("scenario", EXPECTED)
def test_each_call_is_one_execution_of_its_own_graph(run, scenario):
    graphs = run.graphs(scenario)
    backends = " ".join(sorted({graph.backend for graph in graphs}))
    assert (backends, ", ".join(f"{g.compile_id} {g.function} {g.kind}" for g in graphs)) == EXPECTED[scenario]
    for graph in graphs:
        assert graph.devices == ("cpu",) and graph.part is None and graph.fingerprint
        assert {"dynamo_graph", "guards"} <= set(graph.dumps)
        assert ("output_code" in graph.dumps) == (graph.backend == "inductor")


def test_a_backward_graph_has_its_own_ops(run):
    ops = [{op.name for op in graph.summary.ops} & {"sin", "cos"} for graph in run.graphs("aot_eager")]
    assert ops == [{"sin"}, {"cos"}, {"sin"}]


def test_only_the_call_that_raised_says_so(run):
    assert [(e.graph.function, e.outcome) for e in run.rank.executions if e.outcome != "returned"] == [
        ("pick", "raised")
    ]


def test_a_backward_inside_a_compiled_function(run):
    assert [graph.kind for graph in run.graphs("backward_under_dynamo")] == ["forward", "backward", "inference"]


def test_compiled_autograd(run):
    found = [(graph.backend, graph.kind) for graph in run.graphs("compiled_autograd")]
    assert found == [("eager", "backward"), ("aot_eager", "backward")]


def test_each_of_ddps_parts_is_a_graph(run):
    graphs = run.graphs("ddp")
    assert [f"{graph.backend} {graph.kind} {graph.part}" for graph in graphs] == [
        "eager forward submod_0",
        "eager forward submod_1",
        "aot_eager forward submod_0",
        "aot_eager forward submod_1",
        "aot_eager backward submod_1",
        "aot_eager backward submod_0",
    ]
    has_tanh = [any("tanh" in op.target for op in graph.summary.ops) for graph in graphs]
    assert has_tanh == [graph.part == "submod_1" for graph in graphs]
    assert {graph.devices for graph in graphs} == {("cpu",)}


def test_collectives_are_found_in_either_dump(run):
    assert [[each.op for each in graph.collectives] for graph in run.graphs("collective")] == [["all_reduce"]] * 2


def test_graphs_and_saved_tensors_are_freed(run):
    assert run.printed["nothing_is_kept_alive"][0] == [True, True]


def test_only_the_graphs_of_a_step_name_an_optimizer(run):
    found = [(g.optimizer, g.optimizer_number, g.optimizer_part) for g in run.rank.graphs if g.optimizer]
    assert found[:3] == [("Halving", 0, 0), ("Halving", 0, 1), ("AdamW", 1, 0)]
    cold, warm = run.graphs("optimizer_cold_and_warm")
    assert [(cold.cache, cold.optimizer), (warm.cache, warm.optimizer)] == [("miss", "Squaring"), ("hit", "Squaring")]
    assert len(found) == 5


def test_death_in_a_late_compile_is_no_execution(run):
    assert run.executions("dies") == []
    ran = {execution.graph for execution in run.rank.executions}
    [graph] = [graph for graph in run.rank.graphs if graph not in ran]
    assert (graph.function, graph.backend) == ("wave", "late")
    assert [(span.name, span.duration_ns) for span in graph.compile.spans[1:]] == [("late compile", None)]
    open_phases = {span.name: span.compile_id for span in run.rank.compile_phases() if span.duration_ns is None}
    assert open_phases["Scheduler.__init__"] == graph.compile_id


def test_lost_marks_are_told_once(run):
    [warning] = [line for line in run.stderr.splitlines() if line.startswith("graphtrace:")]
    [problem] = run.trace.problems
    assert problem.cause == "marks-lost" and warning == f"graphtrace: {problem.message}"
    assert "outside the compiled function" in warning


@pytest.mark.parametrize(
    ("command", "said"),
    [("draw", "its backend, aot_eager, generates no code"), ("extract", "its backend, eager, logs no ATen ops")],
)
def test_commands_say_what_a_graph_without_code_lacks(run, tmp_path, command, said):
    done = graphtrace_cli(command, run.folder, "--filter", "wave", "-o", tmp_path)
    assert said in done.stderr and "Traceback" not in done.stderr


def test_the_report_names_their_graphs(run, tmp_path):
    done = graphtrace_cli("render", run.folder, "-o", tmp_path / "report.html")
    assert done.returncode == 0 and "wave" in (tmp_path / "report.html").read_text()


def test_the_probe_can_be_skipped(tmp_path):
    job = "import torch; torch.compile(lambda x: x + 1, backend='eager')(torch.ones(2))"
    python("-c", job, env=job_environment(tmp_path, GRAPHTRACE_SKIP="backends"))
    rank = graphtrace.load_trace(tmp_path).ranks[0]
    assert len(rank.compiles) == 1 and rank.graphs == [] and "backends" not in rank.probes
