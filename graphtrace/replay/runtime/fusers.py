"""Ways to run a graph. Each gives a function that takes a list of arguments."""

import contextlib
import functools
import operator
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch
import torch._inductor.config
import torch._inductor.inductor_prims

from graphtrace.replay.runtime.inputs import Input

Runner = Callable[[list[Any]], Any]


class Recorded(NamedTuple):
    build: Callable[..., Any]
    inputs: Callable[..., list[Any]]
    device: str
    kind: str
    sizes: dict[str, int]  # the values of dynamic sizes
    settings: dict[str, Any]  # of torch._inductor.config
    groups: dict[str, int]  # the size of each process group
    undefined: list[int]  # outputs that hold whatever was in memory
    incomparable: str | None  # why no output can be compared
    tf32: bool = False  # whether the job allowed it for CUDA's matrix products
    is_kernel: bool = False  # one kernel's ops, and not a whole graph


FUSER_SETTINGS: dict[str, dict[str, Any]] = {
    "eager": {},
    "unfused": {"max_fusion_size": 1, "epilogue_fusion": False},
    "inductor": {},
    "max-autotune": {"max_autotune": True, "coordinate_descent_tuning": True},
}


def eager_runner(recorded: Recorded, device: torch.device) -> Runner:
    """The common prims are written in Python, which would slow the baseline; eager code calls these ATen ops."""
    aten = torch.ops.aten

    def iota(length: int, *, start: int, step: int, dtype: Any, device: Any, requires_grad: bool) -> Any:
        return aten.arange.start_step(start, start + length * step, step, dtype=dtype, device=device)

    native = {
        "convert_element_type": lambda tensor, dtype: aten._to_copy.default(tensor, dtype=dtype),
        "inductor_lookup_seed": lambda seeds, index: seeds,
        "inductor_random": lambda size, seed, mode, **_: getattr(torch, mode)(size, device=seed.device),
        "iota": iota,
        "rev": aten.flip.default,
    }

    class Prims:
        def __getattr__(self, name: str) -> Any:
            op = types.SimpleNamespace(default=native[name]) if name in native else getattr(torch.ops.prims, name)
            setattr(self, name, op)
            return op

    forward = recorded.build(device, Prims())
    return lambda arguments: forward(*arguments)


def compiled_runner(recorded: Recorded, device: torch.device, fuser: str) -> Runner:
    """Straight from Inductor: through torch.compile, Dynamo's guards would be timed too."""
    from torch._dispatch.python import enable_python_dispatcher
    from torch._inductor.compile_fx import compile_fx_inner
    from torch._inductor.decomposition import select_decomp_table
    from torch.fx.experimental.proxy_tensor import make_fx

    config = torch._inductor.config
    # The graph cache cannot see what an imported module has changed.
    wanted = recorded.settings | FUSER_SETTINGS[fuser] | {"fx_graph_cache": False, "fx_graph_remote_cache": False}
    known = config.get_config_copy()
    mode, examples = fake_arguments(recorded, device)
    inlining = without_inlining() if fuser == "unfused" else contextlib.nullcontext()
    with config.patch({name: value for name, value in wanted.items() if name in known}), inlining:
        with mode, enable_python_dispatcher():
            forward = recorded.build(device, torch.ops.prims)
            module = make_fx(lambda *arguments: forward(*arguments), select_decomp_table())(*examples)
        # Tracing unpacks every result of an op, also those that Inductor's version of it lacks.
        module.graph.eliminate_dead_code(lambda node: node.target is not operator.getitem)
        module.recompile()
        if recorded.kind != "forward":
            # Inductor is free to choose the layout only of what a forward graph saves for the backward.
            output = module.graph.find_nodes(op="output")[0]
            output.meta["user_visible_output_idxs"] = [
                position for position, value in enumerate(output.args[0]) if isinstance(value, torch.fx.Node)
            ]
        kinds = {"is_backward": recorded.kind == "backward", "is_inference": recorded.kind == "inference"}
        with torch._guards.tracing(torch._guards.TracingContext(mode)), torch._dynamo.utils.get_metrics_context():
            runner: Runner = compile_fx_inner(module, examples, **kinds)
    return runner


def without_inlining() -> Any:
    """Gives each op a buffer. Before any fusion, Inductor inlines an op into its user, whatever its settings say."""
    from unittest import mock

    from torch._inductor.graph import GraphLowering
    from torch._inductor.ir import StorageBox

    lower = GraphLowering.run_node

    def run_node(lowering: Any, node: Any) -> Any:
        result = lower(lowering, node)
        if isinstance(getattr(result, "data", None), StorageBox):
            result.realize()
        return result

    return mock.patch.object(GraphLowering, "run_node", run_node)


def fake_arguments(recorded: Recorded, device: torch.device) -> tuple[Any, list[Any]]:
    """Sizes that were dynamic are dynamic again, and no others."""
    from torch._dynamo.source import LocalSource
    from torch.fx.experimental.symbolic_shapes import DimDynamic, ShapeEnv

    shapes = ShapeEnv()
    symbols = {}
    for name, hint in recorded.sizes.items():
        create = shapes.create_symbol if hint > 1 else shapes.create_unspecified_symbol
        symbol = create(hint, LocalSource(name), DimDynamic.DYNAMIC)
        symbols[name] = shapes.create_symintnode(symbol, hint=hint, source=LocalSource(name))
    with torch._subclasses.FakeTensorMode(shape_env=shapes, allow_non_fake_inputs=True) as mode:
        return mode, list(map(functools.partial(fake_argument, device), recorded.inputs(**symbols)))


def fake_argument(device: torch.device, spec: Any) -> Any:
    if not isinstance(spec, Input):
        return spec
    return torch.empty_strided(spec.shape, spec.stride, dtype=spec.dtype, device="cpu" if spec.on_host else device)


@contextlib.contextmanager
def tf32_allowed(wanted: bool) -> Iterator[None]:
    """An imported module may have allowed it already, by either of PyTorch's two settings."""
    matmul = torch.backends.cuda.matmul
    if not wanted or getattr(matmul, "fp32_precision", None) == "tf32" or matmul.allow_tf32:
        yield
        return
    matmul.allow_tf32 = True
    try:
        yield
    finally:
        matmul.allow_tf32 = False


@contextlib.contextmanager
def fake_groups(sizes: dict[str, int]) -> Iterator[None]:
    """Process groups whose collectives return at once and send nothing."""
    if not sizes:
        yield
        return
    from torch.testing._internal.distributed.fake_pg import FakeStore

    torch.distributed.init_process_group("fake", rank=0, world_size=max(sizes.values()), store=FakeStore())
    try:
        groups = {name: torch.distributed.new_group(list(range(size))) for name, size in sizes.items()}
        torch._C._distributed_c10d._unregister_all_process_groups()
        for name, group in groups.items():
            torch._C._distributed_c10d._register_process_group(name, group)
        yield
    finally:
        torch.distributed.destroy_process_group()
