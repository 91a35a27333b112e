"""An order of executions spelled as a string, and what to do with such strings."""

from __future__ import annotations

import re
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtrace.analyze.graphs.identity import Role, role
from graphtrace.model import Graph, Rank

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_UPDATE_WORDS = {"opt", "optim", "optimizer", "optimiser", "optimize", "update", "sgd", "adam", "adamw"}
# Gradients are clipped or averaged once a step, also where the optimizer itself is eager.
_GRADIENT_WORDS = {"grad", "grads", "gradient", "gradients"}
_FINISHING_WORDS = {"allreduce", "apply", "average", "clip", "reduce", "sync"}
# These write to their inputs too, but to a cache.
_DECODE_WORDS = {"decode", "forward", "generate", "prefill", "sample"}


def name_words(function: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(function)}


def _updates_weights(graph: Graph) -> bool:
    words = name_words(role(graph).function)
    finishes_gradients = words & _GRADIENT_WORDS and words & _FINISHING_WORDS
    if words & _UPDATE_WORDS or finishes_gradients or "/optim/" in (graph.filename or ""):
        return True
    ops = graph.summary.ops if graph.summary else ()
    return not words & _DECODE_WORDS and any(op.name == "copy_" or op.name.startswith("_foreach") for op in ops)


class Alphabet:
    """Spells an order as a string, one letter a role, since Python searches and compares strings at C speed."""

    def __init__(self) -> None:
        self.roles: dict[str, Role] = {}
        self.forward: set[str] = set()
        self.backward: set[str] = set()
        self.update: set[str] = set()  # the optimizer
        self.communicating: set[str] = set()
        self._letters: dict[Role, str] = {}

    def letter(self, graph: Graph) -> str:
        key = role(graph)
        if key not in self._letters:
            letter = self._letters[key] = chr(len(self._letters))
            self.roles[letter] = key
            if key.direction == "forward":
                self.forward.add(letter)
            elif key.direction == "backward":
                self.backward.add(letter)
            elif _updates_weights(graph):
                self.update.add(letter)
            if graph.collectives:
                self.communicating.add(letter)
        return self._letters[key]

    def directions(self, text: str) -> tuple[int, int]:
        """How many forward and how many backward graphs it has."""
        counts = Counter(text).items()
        return sum(n for x, n in counts if x in self.forward), sum(n for x, n in counts if x in self.backward)

    def spell(self, rank: Rank) -> str:
        codes = np.array([ord(self.letter(graph)) for graph in rank.executions.graphs], "<u4")
        return text_of(codes.take(rank.executions.graph_index))


def text_of(codes: NDArray[np.integer[Any]]) -> str:
    if codes.max(initial=0) < 256:  # several times quicker
        return codes.astype(np.uint8).tobytes().decode("latin-1")
    return codes.astype("<u4", copy=False).tobytes().decode("utf-32-le", "surrogatepass")


def letter_codes(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def without(text: str, letters: set[str]) -> str:
    return text.translate(dict.fromkeys(map(ord, letters))) if letters else text


def common_prefix(a: str, b: str, a_from: int = 0, b_from: int = 0) -> int:
    """How far the two agree from these positions, in time proportional to the answer."""
    length, stride = 0, 16
    most = min(len(a) - a_from, len(b) - b_from)
    growing = True
    while stride and length < most:
        size = min(stride, most - length)
        if a.startswith(b[b_from + length : b_from + length + size], a_from + length):
            length += size
            stride = stride * 2 if growing else stride
        else:
            growing, stride = False, size // 2
    return length


def common_suffix(a: str, b: str) -> int:
    size = min(len(a), len(b))
    return common_prefix(a[len(a) - size :][::-1], b[len(b) - size :][::-1])
