"""Tests of recording(), as a user would write them. test_blocks.py runs them under a pytest of their own."""

import gc
import logging
import os
import re
import sys
import threading
import time
from pathlib import Path

import pytest
import torch
import torch._inductor.compile_fx
import torch.distributed as dist

import graphtrace

X = torch.eye(4)


def ran(trace):
    return [execution.graph.function for execution in trace.ranks[0].executions]


def kinds(trace):
    return [finding.kind for finding in graphtrace.diagnose(trace).findings]


def state_of_the_process():
    holders = [
        torch._inductor.output_code.CompiledFxGraph,
        torch._inductor.debug,
        torch._dynamo.repro.after_dynamo.WrapBackendDebug,
        torch._dynamo.output_graph,
        torch._dynamo.backends.common,
        torch._functorch.aot_autograd,
        torch.autograd.profiler.record_function,
        dist.Work,
        dist.distributed_c10d,
    ]
    logger = logging.getLogger("torch.__trace")
    return {
        "hooks": [{name: value for name, value in vars(each).items() if callable(value)} for each in holders],
        "kernel": torch._C._dispatch_has_kernel_for_dispatch_key("c10d::allreduce_", "BackendSelect"),
        "logger": (type(logger), list(logger.handlers), list(logger.filters)),
        "python": (list(sys.meta_path), list(gc.callbacks)),
        # With TORCH_TRACE the recorder's thread goes on, and raises this whenever it works.
        "threshold": "TORCH_TRACE" in os.environ or gc.get_threshold(),
        "environment": {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"},
        "threads": (threading.enumerate(), sorted(os.listdir("/proc/self/task"))),
        "descriptors": sorted(os.listdir("/proc/self/fd")),
    }


@torch.compile
def square(x):
    return x @ x


@torch.compile(backend="aot_eager")
def loss_of(weight, x):
    graphtrace.mark("lost")
    with torch.profiler.record_function("inside"):
        return (weight @ x).sum()


@pytest.fixture(scope="module", autouse=True)
def train():
    """Everything is made, and warmed up, before the first block."""
    weight = torch.ones(4, 4, requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=0.1)
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)

    def train(steps):
        for _ in range(steps):
            loss_of(weight, square(X)).backward()
            dist.all_reduce(weight.grad)
            optimizer.step()

    train(2)
    yield train
    dist.destroy_process_group()


def test_what_was_made_before_the_block_is_recorded_and_not_recompiled(train):
    with torch._dynamo.config.patch(error_on_recompile=True):
        with graphtrace.recording() as run:
            train(3)
        train(1)
    print("temporary folder", run.folder)
    rank = run.trace.ranks[0]
    step = [("graph", "square"), ("graph", "loss_of"), ("graph", "loss_of"), ("collective", "all_reduce")]
    events = [(event.kind, event.name) for event in rank.timeline if event.kind != "gc"]
    assert events == [*step, ("optimizer", "Optimizer.step#SGD.step")] * 3
    assert [event.number for event in rank.timeline if event.kind == "collective"] == [0, 1, 2]
    first, forward, backward = (execution.graph for execution in rank.executions[:3])
    assert "mm" in first.dumps["output_code"].text and first.filename == __file__ and str(first.compile_id) == "0/0"
    assert (forward.kind, backward.kind) == ("forward", "backward") and len(rank.graphs) == 3
    diagnosis = graphtrace.diagnose(run.trace)
    assert (rank.compiles, rank.gaps, run.trace.problems, diagnosis.findings) == ([], [], [], [])
    assert (diagnosis.step_count, rank.ended) == (3, True)


def test_many_blocks_leave_the_process_as_it_was(train):
    before = state_of_the_process()
    for steps in range(1, 12):
        with graphtrace.recording() as run:
            graphtrace.mark("begun")
            train(steps)
        assert state_of_the_process() == before
        assert len(ran(run.trace)) == 3 * steps and [mark.label for mark in run.trace.ranks[0].marks] == ["begun"]


@pytest.mark.parametrize("backend", ["inductor", "eager", "aot_eager"])
def test_a_graph_from_one_block_runs_after_it_and_is_named_in_the_next(backend):
    torch._dynamo.reset_code(product.__code__)
    compiled = torch.compile(product, backend=backend)
    with graphtrace.recording() as first:
        compiled(X)
    assert compiled(X).equal(X)
    with graphtrace.recording() as second:
        compiled(X), compiled(X)
    assert (ran(first.trace), ran(second.trace)) == (["product"], ["product"] * 2)
    assert [(each.function, each.status) for each in first.trace.ranks[0].compiles] == [("product", "ok")]
    assert second.trace.ranks[0].compiles == [] and second.trace.ranks[0].graphs[0].backend == backend


def product(x):
    return x @ x @ x


def test_the_parts_of_a_ddp_model_and_a_compiled_optimizer_from_before_give_steps():
    layers = torch.nn.Sequential(torch.nn.Linear(600, 600), torch.nn.Linear(600, 600))
    parallel = torch.nn.parallel.DistributedDataParallel(Model(layers), bucket_cap_mb=1)
    model = torch.compile(parallel, backend="aot_eager")
    update = torch.compile(torch.optim.SGD(layers.parameters(), lr=0.1).step, backend="eager")

    def train(steps):
        for _ in range(steps):
            model(torch.ones(1, 600)).backward()
            update()

    train(2)
    with graphtrace.recording() as run:
        train(3)
    graphs = [(each.graph.function, each.graph.kind) for each in run.trace.ranks[0].executions]
    assert graphs[0] == ("forward", "forward") and graphs.count(("forward", "backward")) == 2 * 3
    diagnosis = graphtrace.diagnose(run.trace)
    assert (diagnosis.step_count, diagnosis.step_source, diagnosis.findings) == (3, "optimizer", [])


class Model(torch.nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.layers = layers

    def forward(self, x):
        return self.layers(x).sum()


@pytest.mark.skipif(torch.__version__ < "2.9", reason="its guards do not tell the class")
def test_one_of_pytorchs_own_modules_from_before_is_named_by_its_class():
    model = torch.compile(torch.nn.Linear(4, 4), backend="eager")
    model(X)
    with graphtrace.recording() as run:
        model(X)
    assert ran(run.trace) == ["Linear"]


def test_a_recompile_after_warm_up_is_found_with_its_place():
    double = torch.compile(lambda x: x * 2, backend="eager")
    double(X)
    with graphtrace.recording() as run:
        double(X.double())
    [compile] = run.trace.ranks[0].compiles
    assert compile.stack[-1].filename == __file__ and kinds(run.trace) == ["recompile"]


def test_the_recipe_of_the_manual_passes_until_something_recompiles():
    manual = (Path(__file__).parents[3] / "docs" / "in-process.md").read_text("utf-8")
    names = {"graphtrace": graphtrace, "train": lambda model, batches: list(map(model, batches))}
    exec(re.search(r"def test_no_recompile.*?(?=```)", manual, re.DOTALL)[0], names)
    model = torch.compile(lambda x: x * 5, backend="eager")
    model(X)
    names["test_no_recompile_after_warm_up"](model, [X, X])
    with pytest.raises(AssertionError):
        names["test_no_recompile_after_warm_up"](model, [X, X[:3]])


def test_a_wrapper_that_is_not_called_is_held_only_against_the_block_that_made_it():
    class Unused(torch.nn.Module):
        def forward(self, x):
            return x

    with graphtrace.recording() as outer:
        torch.compile(Unused(), backend="eager")
        with graphtrace.recording() as inner:
            square(X)
    assert (len(kinds(outer.trace)), kinds(inner.trace)) == (1, [])


def test_blocks_nest_and_each_is_whole(train):
    with graphtrace.recording() as outer:
        graphtrace.mark("again")
        train(1)
        with graphtrace.recording() as inner:
            graphtrace.mark("again")
            train(2)
            torch.compile(lambda x: x + 3, backend="eager")(X)
            assert len(ran(inner.trace)) == 7
        train(4)
    assert (len(ran(inner.trace)), len(ran(outer.trace))) == (7, 22)
    for trace in (inner.trace, outer.trace):
        assert len(trace.ranks[0].compiles) == 1 and trace.ranks[0].marks[0].label == "again" and not trace.problems


def test_blocks_may_end_in_the_order_in_which_they_began(train):
    before = state_of_the_process()
    first, second = graphtrace.recording().__enter__(), graphtrace.recording().__enter__()
    train(1)
    first.__exit__(None, None, None)
    train(1)
    torch.compile(lambda x: x + 4, backend="eager")(X)
    second.__exit__(None, None, None)
    assert (len(ran(first.trace)), len(ran(second.trace)), len(second.trace.ranks[0].compiles)) == (3, 7, 1)
    assert not first.trace.problems and not second.trace.problems and state_of_the_process() == before


def test_an_exception_goes_on_its_way_and_is_in_the_trace():
    before = state_of_the_process()
    with pytest.raises(ZeroDivisionError), graphtrace.recording() as run:
        square(X)
        raise ZeroDivisionError("by hand")
    assert state_of_the_process() == before
    assert ran(run.trace) == ["square"] and run.trace.ranks[0].processes[0].error == "ZeroDivisionError"


def test_a_thread_that_works_throughout_is_recorded_and_unharmed():
    stop, calls = threading.Event(), []

    def work():
        while not stop.is_set():
            with torch.profiler.record_function("busy"):
                calls.append(square(X).equal(X))
            dist.all_reduce(X.clone())

    thread = threading.Thread(target=work)
    thread.start()
    try:
        for _ in range(5):
            with graphtrace.recording() as run:
                enough = len(calls) + 3
                while len(calls) < enough:
                    assert thread.is_alive()
                    time.sleep(0.001)
            assert {each.thread for each in run.trace.ranks[0].executions} == {thread.native_id}
            assert set(ran(run.trace)) == {"square"} and not run.trace.problems and kinds(run.trace) == []
    finally:
        stop.set()
        thread.join()
    assert all(calls)


def test_blocks_in_one_folder_are_runs_of_it(tmp_path):
    runs = []
    for calls in (1, 2, 3):
        with graphtrace.recording(tmp_path / "new") as run:
            for _ in range(calls):
                square(X)
        runs.append(run)
    assert [len(ran(run.trace)) for run in runs] == [1, 2, 3]
    assert [len(ran(trace)) for trace in graphtrace.load_runs(tmp_path / "new")] == [1, 2, 3]
    assert [path.suffix for path in (tmp_path / "new").iterdir()] == [".log"] * 3


def test_time_spent_idle_is_no_hang(train):
    with graphtrace.recording() as run:
        train(3)
        time.sleep(2.5)
    assert kinds(run.trace) == [] and run.trace.ranks[0].stacks[0].frames


def test_a_hook_that_is_put_over_ours_stays_and_nothing_is_recorded_twice():
    graph_class = torch._inductor.output_code.CompiledFxGraph
    original = graph_class.__call__
    with graphtrace.recording():
        ours = graph_class.__call__
        graph_class.__call__ = theirs = lambda self, inputs: ours(self, inputs)
    assert graph_class.__call__ is theirs and square(X).equal(X)
    with graphtrace.recording() as run:
        square(X)
    assert ran(run.trace) == ["square"]
    graph_class.__call__ = ours
    with graphtrace.recording() as run:
        square(X)
    assert ran(run.trace) == ["square"] and graph_class.__call__ is original


def test_a_fork_inside_a_block_leaves_it_whole():
    with graphtrace.recording() as run:
        square(X)
        assert len(list(torch.utils.data.DataLoader([1, 2], num_workers=1, multiprocessing_context="fork"))) == 2
        square(X)
    assert ran(run.trace) == ["square"] * 2 and not run.trace.problems


def test_a_folder_that_cannot_be_made_raises_and_changes_nothing(tmp_path):
    (tmp_path / "file").touch()
    before = state_of_the_process()
    with pytest.raises(OSError), graphtrace.recording(tmp_path / "file" / "trace"):
        pass
    assert state_of_the_process() == before
