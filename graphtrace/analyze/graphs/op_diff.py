"""How two graphs differ, in ops, shapes or constants."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from graphtrace.analyze.quoting import shorten
from graphtrace.analyze.wording import listing, place, tensor_phrase, with_notes
from graphtrace.ir.summary import Op
from graphtrace.model import Graph


@dataclass(frozen=True)
class OpDifference:
    aspect: str  # "ops", "dtypes", "shapes", "constants", "layouts" or "wiring"
    first: list[str]  # what only the first graph has
    second: list[str]

    @property
    def phrases(self) -> tuple[str, str]:
        """Each side in a few words."""
        if self.aspect == "wiring":
            return "the same ops wired one way", "another"
        most = 3 if self.aspect == "ops" else 2
        first, second = listing(self.first, most=most), listing(self.second, most=most)
        return first or f"no {second}", second or f"no {first}"


def _tensor(op: Op) -> str:
    return f"{op.name} {tensor_phrase(op.dtype, op.shape)}"


_ASPECTS: tuple[tuple[str, Callable[[Op], Hashable], Callable[[Op], str]], ...] = (
    ("ops", lambda op: op.target, lambda op: with_notes(op.name, place(op.filename, op.line))),
    ("dtypes", lambda op: (op.target, op.dtype), _tensor),
    ("shapes", lambda op: (op.target, op.shape), _tensor),
    ("constants", lambda op: (op.target, op.constants), lambda op: f"{op.name}({shorten(op.constants, 60)})"),
    (
        "layouts",
        lambda op: (op.target, op.stride, op.device),
        lambda op: f"{_tensor(op)} strides {op.stride} on {op.device}",
    ),
)


def tensor_ops(graph: Graph) -> list[Op]:
    """Sizes become inputs and ops when a graph turns dynamic, which is a change of shapes, not of ops."""
    ops = graph.summary.ops if graph.summary else ()
    return [op for op in ops if op.dtype or not (op.target == "input" or "sym_" in op.target or "." not in op.target)]


def op_difference(first: Graph, second: Graph) -> OpDifference:
    """The weightiest way in which two graphs with different fingerprints differ."""
    ours, theirs = tensor_ops(first), tensor_ops(second)
    for aspect, key, describe in _ASPECTS:
        only = [_surplus(a, b, key) for a, b in ((ours, theirs), (theirs, ours))]
        if any(only):
            # An op says more than the input that comes with it.
            only = [sorted(ops, key=lambda op: aspect == "ops" and op.target == "input") for ops in only]
            counted = [Counter(map(describe, ops)) for ops in only]
            a, b = ([text if n == 1 else f"{text} × {n}" for text, n in counts.items()] for counts in counted)
            return OpDifference(aspect, a, b)
    return OpDifference("wiring", [], [])


def _surplus(ops: Sequence[Op], others: Sequence[Op], key: Callable[[Op], Hashable]) -> list[Op]:
    """Ops on the same line pair up first, so that those left over point to the line that differs."""
    left = list(ops)
    spare = Counter(map(key, others))
    on_line = Counter((key(op), op.line) for op in others)
    for exact in (True, False):
        unpaired = []
        for op in left:
            if spare[key(op)] > 0 and (not exact or on_line[key(op), op.line] > 0):
                spare[key(op)] -= 1
                on_line[key(op), op.line] -= 1
            else:
                unpaired.append(op)
        left = unpaired
    return left


def input_shapes(graph: Graph) -> list[tuple[int | str, ...] | None]:
    return [op.shape for op in tensor_ops(graph) if op.target == "input"]
