"""The stacks that started a rank's compiles, merged into a tree."""

from __future__ import annotations

from dataclasses import dataclass, field

from graphtrace.model import Compile, Frame
from graphtrace.report.html.compile_data import place_of
from graphtrace.report.html.payload.compiles import StackTreeRow


@dataclass
class _Node:
    children: dict[Frame, _Node] = field(default_factory=dict)
    compiles: list[int] = field(default_factory=list)


def stack_tree(compiles: list[Compile]) -> list[StackTreeRow]:
    """Only a fork indents."""
    root = _Node()
    for position, compile in enumerate(compiles):
        node = root
        for frame in compile.stack or (Frame(compile.filename or "", compile.line, compile.function),):
            node = node.children.setdefault(Frame(frame.filename, frame.line, frame.function), _Node())
        node.compiles.append(position)
    rows: list[StackTreeRow] = []
    pending = _below(root, 0)
    while pending:
        indent, branch, frame, node = pending.pop()
        rows.append({"indent": indent, "branch": branch, "frame": place_of(frame, False), "compiles": node.compiles})
        pending += _below(node, indent)
    return rows


def _below(node: _Node, indent: int) -> list[tuple[int, bool, Frame, _Node]]:
    forks = len(node.children) > 1
    return [(indent + forks, forks, frame, child) for frame, child in reversed(node.children.items())]
