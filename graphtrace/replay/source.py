"""An FX graph as the source of a Python function. Only what is known to be a name, a literal or an op is copied."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from graphtrace._text import printable
from graphtrace.ir.fx import FxGraph, Node
from graphtrace.ir.values import Call, Raw, format_arguments, format_value, refs_in
from graphtrace.replay.sizes import CannotReplay

_FUNCTION = re.compile(
    r"torch\.ops(\.\w+){2,3}|torch\.(_?sym_\w+|Size)|(operator|math)\.[a-z]\w*|slice|abs|round|max|min|int|float|complex"
)
_CONSTANT = re.compile(r"-?(inf|nan)|torch\.\w+|torch\.ops(\.\w+){2,3}|[-+ \d.e()j]+")


def function_source(name: str, graph: FxGraph, device: str, extra_parameters: list[str]) -> Iterator[str]:
    """Devices of the type `device` become DEVICE."""
    for subgraph_name, subgraph in graph.subgraphs.items():
        yield from function_source(_subgraph_function(name, subgraph_name), subgraph, device, [])
        yield ""
    parameters = [node.name for node in graph.nodes.values() if node.kind == "placeholder"]
    yield from wrapped(f"def {name}(", parameters + extra_parameters, "):")
    dead, place = _dead_after(graph), None
    for node in graph.nodes.values():
        if node.kind == "placeholder":
            continue
        if node.source and str(node.source) != place:
            place = str(node.source)
            yield f"    # {printable(place)}"
        # Eager code frees its intermediates too.
        freed = f"; del {', '.join(dead[node.name])}" if dead[node.name] else ""
        yield f"    {node.name} = {_expression(node, name, graph, device)}{freed}"
    yield f"    return {format_value(_checked(graph.outputs, device))}"


def wrapped(start: str, items: list[str], end: str) -> list[str]:
    if len(start) + sum(len(item) + 2 for item in items) < 110:
        return [start + ", ".join(items) + end]
    return [start, *(f"    {', '.join(items[first : first + 8])}," for first in range(0, len(items), 8)), end]


def _dead_after(graph: FxGraph) -> dict[str, list[str]]:
    last_user = {name: node.name for node in graph.nodes.values() for name in node.inputs}
    returned = set(refs_in(graph.outputs))
    dead = defaultdict(list)
    for name, user in last_user.items():
        if name not in returned and graph.nodes[name].kind == "call_function":
            dead[user].append(name)
    return dead


def _subgraph_function(owner: str, name: str) -> str:
    return f"{owner}_{re.sub(r'[^a-zA-Z0-9_]', '_', name)}"


def _expression(node: Node, owner: str, graph: FxGraph, device: str) -> str:
    if node.kind == "get_attr":
        if node.target not in graph.subgraphs:
            raise CannotReplay(f"the graph uses {node.target}, an object that the trace does not hold")
        return _subgraph_function(owner, node.target)
    if "triton_kernel_wrapper" in node.target:
        raise CannotReplay("the graph calls a hand-written Triton kernel, which only its runnable dump holds")
    args, kwargs = _checked(node.args, device), _checked_keywords(node.kwargs, device)
    if node.target.endswith("_scatter_upon_const_tensor"):
        return _one_hot(kwargs)
    if node.target == "operator.getitem" and len(args) == 2:
        return f"{format_value(args[0])}[{format_value(args[1])}]"
    return f"{_function(node.target)}({format_arguments(args, kwargs)})"


def _one_hot(kwargs: dict[str, Any]) -> str:
    """In torch 2.8, the backward of cross entropy holds a function that only Inductor can run."""
    text = defaultdict(str, {key: format_value(value) for key, value in kwargs.items()})
    return (
        "torch.full({shape}, {background_val}, dtype={dtype}, device=DEVICE).masked_fill({selector} == "
        "torch.arange({shape}[{dim}], device=DEVICE).view(-1, *[1] * (len({shape}[{dim}:]) - 1)), {val})"
    ).format_map(text)


def _function(target: str) -> str:
    target = re.sub(r"^_?(operator|math)[_.]", r"\1.", target)
    if not _FUNCTION.fullmatch(target):
        raise CannotReplay(f"the graph calls {target[:100]}, which is no op that can be replayed")
    return re.sub(r"^torch\.ops\.(?=aten\.|prims\.)", "", target)


def _checked_keywords(kwargs: dict[str, Any], device: str) -> dict[str, Any]:
    if not all(isinstance(key, str) and key.isidentifier() for key in kwargs):
        raise CannotReplay("the graph has a keyword argument with an impossible name")
    return {key: _checked(value, device) for key, value in kwargs.items()}


def _checked(value: Any, device: str) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_checked(item, device) for item in value)
    if isinstance(value, dict):
        return {key: _checked(item, device) for key, item in value.items()}
    if isinstance(value, Call) and value.function in ("device", "torch.device"):
        kind = str(value.kwargs.get("type", *value.args[:1])).partition(":")[0]
        return Raw("DEVICE") if kind == device else Call("torch.device", (kind,), {})
    if isinstance(value, Call):
        return Call(_function(value.function), _checked(value.args, device), _checked_keywords(value.kwargs, device))
    if isinstance(value, Raw) and not _CONSTANT.fullmatch(value.text):
        raise CannotReplay(f"the graph uses {value.text[:100]}, which the trace does not hold")
    return value
