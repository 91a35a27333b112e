"""The kernel view: one card for each call, joined by the buffers that they pass."""

from __future__ import annotations

import re
import textwrap
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from graphtrace._text import printable
from graphtrace.draw.folding import Unit, assemble
from graphtrace.draw.picture import Card, Edge, Frame, Line, Picture, first_few, line, wrapped
from graphtrace.ir.calls import Buffer, KernelCall
from graphtrace.ir.fx import Node
from graphtrace.ir.kernels import KernelMap
from graphtrace.ir.source_comments import Source

_WIDTH = 60
_MOST_SOURCES = 7

Figures = Mapping[int, Sequence[str]]  # the measured times of calls, by index


def kernel_view(kernels: KernelMap, fold: bool, figures: Figures) -> Picture:
    outputs = set(kernels.program.outputs)
    cards = {call: _card(call, outputs, figures.get(call.index, ())) for call in kernels.calls}
    subgraphs = subgraph_frames(kernels)
    units = [Unit(call_signature(call), [card], subgraphs.get(call.invocation)) for call, card in cards.items()]
    edges = []
    branches = set()
    for call, card in cards.items():
        passed = defaultdict(list)
        for buffer in call.inputs:
            if buffer.writer and buffer.writer is not call:
                passed[buffer.writer].append(buffer)
        for writer, buffers in passed.items():
            label = first_few([_buffer_line("", buffer) for buffer in buffers], 3)
            edges.append(Edge(cards[writer], card, "data", list(map(_describe, buffers)), label))
        if call.control and (call.control, call.invocation) not in branches:
            branches.add((call.control, call.invocation))
            edges.append(Edge(cards[call.control], card, "control"))
    return assemble(units, edges, fold)


def subgraph_frames(kernels: KernelMap) -> dict[int, Frame]:
    """By invocation."""
    names = {call.invocation: call.subgraph for call in kernels.calls if call.subgraph}
    return {number: Frame("subgraph", [line(("name", name))], [name]) for number, name in names.items()}


def call_signature(call: KernelCall) -> Hashable:
    """Equal for the same kernel of two layers, whose names can differ in their numbers."""
    ops = tuple(map(op_signature, call.ops or call.prepares))
    return re.sub(r"_\d+$", "", call.name), call.subgraph, ops, tuple(str(buffer.type) for buffer in call.writes)


def op_signature(node: Node) -> Hashable:
    return node.target, str(node.tensor), node.source


def source_line(source: Source, most: int) -> Line:
    return line(("place", f"{source} "), ("plain", source.code), most=most)


def source_text(source: Source) -> str:
    return f"{source.filename}:{source.line} in {source.function}: {source.code}"


def figure_lines(figures: Sequence[str], width: int) -> list[Line]:
    return [(("figure", row),) for figure in figures for row in textwrap.wrap(printable(figure), width)]


def prepares_text(call: KernelCall) -> str:
    return f"prepares {', '.join(node.name for node in call.prepares)}"


def _card(call: KernelCall, outputs: set[Buffer], figures: Sequence[str]) -> Card:
    lines = wrapped("name", call.name, _WIDTH)
    tooltip = [call.name]
    lines += figure_lines(figures, _WIDTH)
    by_source = defaultdict(list)
    for node in call.ops:
        by_source[node.source].append(node.name)
    for number, (source, names) in enumerate(by_source.items()):
        tooltip += [source_text(source)] if source else []
        tooltip.append(f"    {', '.join(names)}")
        if number < _MOST_SOURCES:
            lines += [source_line(source, _WIDTH)] if source else []
            lines += _name_lines(names, "  " if source else "")
    if len(by_source) > _MOST_SOURCES:
        lines.append(line(("muted", f"and ops of {len(by_source) - _MOST_SOURCES} more source lines")))
    if call.prepares:
        lines.append(line(("muted", prepares_text(call)), most=_WIDTH))
        tooltip.append(prepares_text(call))
    inputs = [buffer for buffer in call.inputs if buffer.writer is None]
    returned = [buffer for buffer in call.writes if buffer in outputs]
    overwritten = {old.name for old in call.updates if call.kind != "wait"}
    changed = [buffer for buffer in call.writes if buffer.name in overwritten]
    for word, noun, buffers in (("in", "inputs", inputs), ("in place", "", changed), ("out", "outputs", returned)):
        lines += first_few([_buffer_line(f"{word} ", buffer) for buffer in buffers], 3, noun)
    tooltip += [f"reads {_describe(buffer)}" for buffer in call.reads]
    tooltip += [f"writes {_describe(buffer)}" for buffer in call.writes]
    return Card(call.kind, lines, tooltip, [call.index])


def _name_lines(names: list[str], indent: str) -> list[Line]:
    rows = [""]
    for number, name in enumerate(names):
        if rows[-1] and len(rows[-1]) + len(name) + 4 > _WIDTH:
            if len(rows) == 3:
                rows.append(f"and {len(names) - number} more")
                break
            rows.append("")
        rows[-1] += f"{name}, "
    return [line(("muted", indent + row.rstrip(", ")), most=_WIDTH) for row in rows]


def _buffer_line(word: str, buffer: Buffer) -> Line:
    name = buffer.name.removeprefix(f"{buffer.writer.subgraph}_") if buffer.writer else buffer.name
    return line(("word", word), ("plain", name), ("muted", f" {buffer.type}" if buffer.type else ""), most=_WIDTH)


def _describe(buffer: Buffer) -> str:
    return f"{buffer.name} {buffer.type}" if buffer.type else buffer.name
