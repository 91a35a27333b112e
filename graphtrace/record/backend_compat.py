"""What the recorder knows of how Dynamo and AOTAutograd call a backend."""

import os
import re
import sys
import traceback
from typing import Any

import torch

from graphtrace.record import compat

BACKEND_CALLER = "torch._dynamo.repro.after_dynamo"
OUTPUT_GRAPH = "torch._dynamo.output_graph"
BACKEND_OVERRIDE = "get_backend_override_for_compile_id"
AOT_AUTOGRAD = "torch._functorch.aot_autograd"
AOT_IMPORTERS = ("torch._dynamo.backends.common", "functorch.compile")
AOT_COMPILERS = {"forward": "fw_compiler", "backward": "bw_compiler", "inference": "inference_compiler"}

_NAME = re.compile(r"[\w.:-]+|<lambda>")
_MOST_WRAPPERS = 5
# In eager code, torch.cond, flex_attention and their kin compile their own arguments.
_COMPILING_OPERATORS = tuple(
    os.path.join(os.path.dirname(torch.__file__), *parts)
    for parts in (("_higher_order_ops", ""), ("nn", "attention", "flex_attention.py"))
)


def backend_name(backend: Any) -> str:
    """torch.compile takes the repr of an object that has no name, and that can hold values and addresses."""
    for _ in range(_MOST_WRAPPERS):
        name = getattr(backend, "compiler_name", None) or getattr(backend, "__name__", None)
        if isinstance(name, str) and _NAME.fullmatch(name):
            return "aot_autograd" if name == "compiler_fn" else name
        inner = (getattr(backend, link, None) for link in ("__wrapped__", "compiler_fn", "func"))
        backend = next(filter(callable, inner), backend)
    return type(backend).__name__


def is_compiling_for_the_job() -> bool:
    """Not so if the result is to be exported or saved, or if PyTorch compiles for its own ends."""
    output = getattr(compat.current_tracer(), "output", None)
    if output is None or getattr(output, "export", False) or getattr(output, "package", None) is not None:
        return False
    stack = traceback.walk_stack(sys._getframe())
    return not any(frame.f_code.co_filename.startswith(_COMPILING_OPERATORS) for frame, _ in stack)


def is_compiling_other_code() -> bool:
    """True of a function or its backward. A backend hands on a graph, to Inductor itself or to torch.compile."""
    traced = compat.traced_code(compat.current_tracer())
    is_a_graph = any(code.co_filename.startswith("<eval_with_key>") for code in traced)
    return compat.current_trace_id() is not None and not is_a_graph


def is_inductors(aot_compiler: Any) -> bool:
    return isinstance(aot_compiler, getattr(sys.modules[AOT_AUTOGRAD], "SerializableAOTDispatchCompiler", ()))


def caches_any_aot_result() -> bool:
    """If so, AOTAutograd pickles what a compiler returns, and calls none on a hit."""
    config = sys.modules["torch._functorch.config"]
    return any(getattr(config, name, False) for name in ("force_autograd_cache", "bundled_autograd_cache"))


def kind_of_dynamo_graph(gm: Any) -> str:
    results = (source for node in gm.graph.nodes if node.op == "output" for source in node.all_input_nodes)
    with torch._C.DisableTorchFunction():
        has_backward = any(getattr(node.meta.get("example_value"), "requires_grad", False) for node in results)
    return "forward" if has_backward else "inference"


def as_dynamo_runs_it(compiled: Any, gm: Any) -> Any:
    """Dynamo finishes a lazy module and strips its own decorators, but not through a wrapper, ours or DDP's."""
    if str(getattr(getattr(gm, "compile_subgraph_reason", None), "reason", "")).startswith("DDPOptimizer"):
        return compiled
    lazy = getattr(sys.modules.get("torch.fx._lazy_graph_module"), "_LazyGraphModule", None)
    module = getattr(compiled, "__self__", None) if getattr(compiled, "__name__", "") == "_lazy_forward" else compiled
    if lazy and isinstance(module, lazy):
        lazy.force_recompile(module)
        compiled = module if module is compiled else module.forward
    strip = getattr(sys.modules.get("torch._dynamo.eval_frame"), "innermost_fn", None)
    return strip(compiled) if strip else compiled
