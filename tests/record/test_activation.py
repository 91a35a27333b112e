"""When the recorder is on, and which processes leave a file."""

import pytest

import graphtrace
from tests.record.helpers import python, runs_of
from tests.support import job_environment

OFF = """
import sys, torch
assert [name for name in sys.modules if name.startswith("graphtrace")] == ["graphtrace"]
import graphtrace

@torch.compile(backend="eager", fullgraph=True)
def marked(x):
    graphtrace.mark("first looked up here")
    graphtrace.step()
    return x + 1

with torch._dynamo.config.patch(error_on_recompile=True):
    marked(torch.ones(1)), marked(torch.ones(1))
graphtrace.install()
from torch._inductor.output_code import CompiledFxGraph
assert not hasattr(CompiledFxGraph.__call__, "__wrapped__") and not hasattr(CompiledFxGraph.post_compile, "__wrapped__")
assert not any("graphtrace" in type(finder).__module__ for finder in sys.meta_path)
"""

BY_HAND = """
import os, sys, torch, graphtrace

@torch.compile
def square(x):
    return x @ x

square(torch.eye(2))
os.environ["TORCH_TRACE"] = sys.argv[1]
graphtrace.install(), graphtrace.install()
square(torch.eye(2)), square(torch.eye(2))
torch.compile(lambda x: x + 1, backend="eager")(torch.eye(2))
"""

WITH_HELPERS = """
import os, subprocess, sys
os.environ["TORCH_DTRACE"] = sys.argv[1]
import torch
assert "torch._inductor.output_code" not in sys.modules

@torch.compile
def square(x):
    return x @ x

square(torch.eye(2))
from torch._inductor.async_compile import AsyncCompile
assert AsyncCompile.process_pool().submit(os.getpid).result() != os.getpid()
subprocess.run([sys.executable, "-c", "import torch._dynamo"], check=True)
"""

CHANGED_CALL = """
import torch, graphtrace
from torch._inductor.output_code import CompiledFxGraph
original = CompiledFxGraph.__call__
CompiledFxGraph.__call__ = changed = lambda self, inputs, stream=None: original(self, inputs)
graphtrace.install()
graphtrace.mark("ignored")
assert CompiledFxGraph.__call__ is changed
"""


def test_with_tracing_off_nothing_is_loaded_or_patched_and_marks_break_no_graph():
    assert (
        "graphtrace: install() records nothing: TORCH_TRACE is not set"
        in python("-c", OFF, env=job_environment()).stderr
    )


def test_marks_need_no_torch(tmp_path):
    code = "import sys, graphtrace; graphtrace.mark('a'); graphtrace.step(); print('torch' in sys.modules)"
    assert python("-c", code, env=job_environment(tmp_path)).stdout == "False\n"


def test_importing_torch_leaves_no_file(tmp_path):
    python("-c", "import torch", env=job_environment(tmp_path))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("traced_from_the_start", [True, False])
def test_install_by_hand_records_graphs_that_are_already_compiled(tmp_path, traced_from_the_start):
    env = job_environment(tmp_path, TORCH_DEVICE_BACKEND_AUTOLOAD=0) if traced_from_the_start else job_environment()
    python("-c", BY_HAND, tmp_path, env=env)
    trace = graphtrace.load_trace(tmp_path)
    first, second, later = trace.ranks[0].executions
    assert (first.graph.function, later.graph.compile.stack[-1].filename) == ("square", "<string>")
    assert len(trace.ranks[0].graphs) == 2 and len(trace.ranks[0].compiles) == 1 + traced_from_the_start
    assert first.graph is second.graph and "mm" in first.graph.dumps["output_code"].text


def test_compile_workers_and_other_helpers_leave_no_file(tmp_path):
    python("-c", WITH_HELPERS, tmp_path, env=job_environment(TORCHINDUCTOR_COMPILE_THREADS=2))
    assert len(list(tmp_path.iterdir())) == 1
    assert runs_of(graphtrace.load_trace(tmp_path).ranks[0]) == [("square", "returned", 1)]


def test_a_call_with_a_new_signature_is_left_alone(tmp_path):
    done = python("-c", CHANGED_CALL, env=job_environment(tmp_path, TORCH_DEVICE_BACKEND_AUTOLOAD=0))
    assert done.stderr.count("graphtrace: ") == 1 and "stream=None" in done.stderr
