"""Which values a graph accepts, found by following each use back to the inputs."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from graphtrace.ir.fx import FxGraph, Node
from graphtrace.ir.ops import is_view
from graphtrace.ir.values import Ref, refs_in
from graphtrace.replay.sizes import CannotReplay, Size, evaluate


class Domain(NamedTuple):
    """The `values` and `limit` of a script's `Input`."""

    values: str
    limit: Size | float = 1


# Where uses disagree, the earliest of these holds.
_PRIORITY = ("constant", "offsets", "repeats", "cycle", "sorted", "distinct", "index", "positive", "normal")
_POSITIVE = Domain("positive")
_NEEDS_POSITIVE = re.compile(r"r?sqrt|log(2|10|1p|it)?|reciprocal|lgamma|digamma|acos|asin|atanh|erfinv")
_DIVISIONS = ("div", "floor_divide", "remainder", "fmod")
# The sign of what these return does not follow from that of their inputs.
_HIDES_SIGN = re.compile(r"abs|exp|sigmoid|relu|var.*|.*norm|.*mm|convolution.*|.*attention.*|prepare_softmax.*")
_KEEPS_VALUES = re.compile(
    "clone|copy|convert_element_type|_to_copy|device_put|lift_fresh_copy|getitem|where|cat|repeat|rev|flip|clamp.*"
    "|constant_pad_nd|index|index_select|gather|embedding|(slice|select)_scatter|sort|max|min|amax|amin|wait_tensor"
)
_WEIGHT_POSITIONS = {"mm": 1, "bmm": 1, "addmm": 2, "baddbmm": 2, "convolution": 1, "convolution_backward": 2}


def find_domains(graph: FxGraph, hints: Mapping[str, int]) -> dict[str, Domain]:
    """By node. One that is absent accepts anything."""
    domains: dict[str, Domain] = {}

    def strictness(domain: Domain) -> tuple[int, float]:
        return _PRIORITY.index(domain.values), _value(domain.limit, hints)

    for node in reversed(graph.nodes.values()):
        passed_on = _passed_on(node, domains[node.name], graph) if node.name in domains else ()
        for demands in (_demands(node, graph, hints), passed_on):
            # An op with unexpected arguments says nothing about its inputs.
            with suppress(ArithmeticError, AttributeError, CannotReplay, LookupError, TypeError, ValueError):
                for argument, domain in demands:
                    for name in refs_in(argument):
                        both = [domain, domains.get(name, domain)]
                        domains[name] = min(both, key=strictness)
                        if {each.values for each in both} == {"distinct", "index"}:
                            domains[name] = Domain("distinct", min(both, key=lambda each: strictness(each)[1]).limit)
    return domains


def _value(limit: Size | float, hints: Mapping[str, int]) -> float:
    return float(evaluate(limit, hints) if isinstance(limit, str) else limit)


def _op(node: Node) -> str:
    return node.op.removeprefix("_foreach_").removeprefix("_unsafe_").strip("_")


def _demands(node: Node, graph: FxGraph, hints: Mapping[str, int]) -> Iterator[tuple[Any, Domain]]:
    def shape(argument: Ref) -> Any:
        return graph.nodes[argument.name].tensor.shape  # type: ignore[union-attr]

    op, args = _op(node), node.args
    if _NEEDS_POSITIVE.fullmatch(op) or (op == "pow" and not (isinstance(args[1], int | float) and args[1] % 1 == 0)):
        yield args, _POSITIVE
    elif op in _DIVISIONS:
        yield args[1], _POSITIVE
    elif op in _WEIGHT_POSITIONS:
        # Weights of a usual size keep a deep model's values from growing layer by layer.
        weight = args[_WEIGHT_POSITIONS[op]]
        fan_in = shape(weight)[1:] if op.startswith("conv") else shape(weight)[-2:-1]
        yield weight, Domain("normal", float(f"{math.prod(evaluate(size, hints) for size in fan_in) ** -0.5:.2g}"))
    elif op in ("embedding", "embedding_bag", "embedding_bag_forward_only"):
        yield args[1], Domain("index", shape(args[0])[0])
        if op != "embedding":
            yield args[2], Domain("offsets", shape(args[1])[0])
    elif op == "embedding_dense_backward":
        yield args[1], Domain("index", args[2])
    elif op == "embedding_bag_backward":
        yield args[1], Domain("index", args[6])
        yield args[2], Domain("offsets", shape(args[1])[0])
        yield args[3], Domain("offsets", shape(args[0])[0])
        yield args[4], _POSITIVE
    elif re.fullmatch(r"gather|scatter(_add|_reduce)?|index_(select|add|copy|fill|reduce)", op):
        # Which of two writes to one place wins is not defined.
        yield args[2], Domain("distinct" if op in ("scatter", "index_copy") else "index", shape(args[0])[args[1]])
    elif op in ("index", "index_put", "masked_index", "masked_index_put_accumulate"):
        sizes = list(shape(args[0]))
        for index in args[2 if op.startswith("masked") else 1]:
            is_mask = index and getattr(graph.nodes[index.name].tensor, "dtype", None) == "b8"
            if index and not is_mask:
                yield index, Domain("distinct" if op == "index_put" else "index", sizes[0])
            del sizes[: len(shape(index)) if is_mask else 1]
    elif op == "repeat_interleave":
        yield args[0], Domain("repeats", node.tensor.shape[0])  # type: ignore[union-attr]
    elif op in ("searchsorted", "bucketize"):
        yield args[op == "bucketize"], Domain("sorted")
    elif op in ("flex_attention", "flex_attention_backward"):
        # Eager ignores the block mask, so it must leave out no block.
        mask = args[4 if op == "flex_attention" else 9][2:10]
        for counts, blocks, is_full in zip(mask[::2], mask[1::2], (False, True) * 2, strict=True):
            if blocks:
                yield counts, Domain("constant", 0 if is_full else shape(blocks)[-1])
                yield blocks, Domain("cycle", shape(blocks)[-1])
    elif op == "low_memory_max_pool_offsets_to_indices":
        # The one place in a window that is never padding.
        offset = 0
        for width, padding, dilation in zip(args[1], args[4], args[5], strict=True):
            offset = offset * width + math.ceil(padding / dilation)
        yield args[0], Domain("constant", offset)


def _passed_on(node: Node, domain: Domain, graph: FxGraph) -> Iterator[tuple[Any, Domain]]:
    op, args = _op(node), node.args
    if domain.values == "positive":
        is_square = (op == "mul" and args[0] == args[1]) or (op == "pow" and args[1] in (2, 4))
        if not (is_square or _HIDES_SIGN.fullmatch(op) or getattr(node.tensor, "dtype", None) == "b8"):
            yield args, domain
    elif is_view(node) or op in ("clone", "convert_element_type", "getitem", "lift_fresh_copy"):
        yield args[0], domain
    elif domain.values in ("index", "distinct"):
        if op in ("add", "sub") and isinstance(args[1], int) and isinstance(domain.limit, int) and not node.kwargs:
            domain = domain._replace(limit=max(domain.limit - abs(args[1]), 1))
        elif not _KEEPS_VALUES.fullmatch(op):
            # After arithmetic, only small values are likely to stay in range.
            domain = Domain("index", 2)
        for name in node.inputs:
            tensor = graph.nodes[name].tensor
            if tensor is None or tensor.dtype.startswith(("i", "u")):
                yield Ref(name), domain
