"""The stacks that started a rank's compiles, merged into a tree."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from graphtrace.model import Compile, Frame
from graphtrace.report.html.compile_data import frame_data


@dataclass
class _Node:
    children: dict[Frame, _Node] = field(default_factory=dict)
    compiles: list[int] = field(default_factory=list)


def stack_trie(compiles: list[Compile]) -> list[Any]:
    """Rows of (indent, whether it starts a branch, frame, the compiles that end there). Only a fork indents."""
    root = _Node()
    for position, compile in enumerate(compiles):
        node = root
        for frame in compile.stack or (Frame(compile.filename or "", compile.line, compile.function),):
            node = node.children.setdefault(Frame(frame.filename, frame.line, frame.function), _Node())
        node.compiles.append(position)
    rows = []
    pending = _below(root, 0)
    while pending:
        indent, branch, frame, node = pending.pop()
        rows.append((indent, branch, frame_data(frame, False), node.compiles))
        pending += _below(node, indent)
    return rows


def _below(node: _Node, indent: int) -> list[tuple[int, bool, Frame, _Node]]:
    forks = len(node.children) > 1
    return [(indent + forks, forks, frame, child) for frame, child in reversed(node.children.items())]
