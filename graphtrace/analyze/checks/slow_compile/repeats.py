"""Finds the loop that Dynamo unrolled into a graph, from the source lines that its ops come from."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from graphtrace._text import base_name
from graphtrace.analyze import thresholds
from graphtrace.analyze.graphs.guards import guards_in
from graphtrace.analyze.graphs.source_lines import full_name
from graphtrace.ir.fx import Node, parse_graph
from graphtrace.ir.source_comments import Source
from graphtrace.ir.syntax import ParseError
from graphtrace.model import Compile, Frame

_LOOP = re.compile(r"(for|while)\b|.*\bfor .+ in ")
_MOST_LINES_TO_THE_BODY = 4


@dataclass(frozen=True)
class Repeats:
    turns: int
    body: Frame  # the first line that repeats
    loop: Frame | None  # the line of the `for`, if the log quotes it
    are_layers: bool  # each turn has parameters of its own


def nodes_of(entry: Compile) -> list[Node]:
    """With those of subgraphs, such as checkpointed layers, which Dynamo's own count leaves out."""
    try:
        graph = parse_graph(entry.dumps["dynamo_graph"].text)
    except (KeyError, ParseError):
        return []
    return [node for _, each in graph.walk() for node in each.nodes.values()]


def op_count(nodes: list[Node]) -> int:
    return sum(node.kind.startswith("call") for node in nodes)


def repeats_in(entry: Compile, nodes: list[Node]) -> Repeats | None:
    targets: dict[Source, Counter[str]] = defaultdict(Counter)
    for node in nodes:
        if node.source and node.kind.startswith("call") and not _frame(node.source).in_torch:
            targets[node.source][node.target] += 1
    runs = {line: min(counts.values()) for line, counts in targets.items()}
    # A helper such as a norm runs several times a turn, so the number that most lines share is that of the turns.
    votes = Counter(number for number in runs.values() if number >= thresholds.FEWEST_UNROLLED_TURNS)
    if not votes:
        return None
    turns = min(votes, key=lambda number: (-votes[number], number))
    body = [line for line in runs if runs[line] >= turns - 1]
    if 2 * sum(targets[line].total() for line in body) < op_count(nodes):
        return None
    parameters = sum(node.kind == "placeholder" and "_parameters_" in node.name for node in nodes)
    loop = _loop_around(entry, turns, body, list(targets))
    # A guard's file name has lost its start, which tells whose code it is.
    loop = loop and replace(loop, filename=full_name(loop.filename, (s.filename for s in targets)) or loop.filename)
    return Repeats(turns, _frame(body[0]), loop, parameters >= turns)


def _frame(source: Source) -> Frame:
    return Frame(source.filename, source.line, source.function, source.code or None)


def _loop_around(entry: Compile, turns: int, body: list[Source], lines: list[Source]) -> Frame | None:
    """A `for` makes no op, as a rule, but what it runs over is guarded, and each guard quotes its line."""
    guards = guards_in(entry.dumps)
    quoted = [*map(_frame, lines), *(guard.location for guard in guards if guard.location)]
    loops = {str(frame): frame for frame in quoted if _LOOP.match(frame.code or "") and not frame.in_torch}
    above = [(line.line - (loop.line or 0), loop) for line in body for loop in loops.values() if _is_above(loop, line)]
    if near := [pair for pair in above if pair[0] <= _MOST_LINES_TO_THE_BODY]:
        return min(near, key=lambda pair: pair[0])[1]
    # The body is then in a function that the loop calls. Of several loops, it is the one over that many items.
    last_item = re.compile(rf"(\w+)[.\[]{turns - 1}\b")
    containers = {name for guard in guards for name in last_item.findall(guard.expression)}
    fitting = [loop for loop in loops.values() if containers.intersection(re.findall(r"\w+", loop.code or ""))]
    candidates = fitting or list(loops.values())
    return candidates[0] if len(candidates) == 1 else None


def _is_above(loop: Frame, line: Source) -> bool:
    in_one_function = (base_name(loop.filename), loop.function) == (base_name(line.filename), line.function)
    return in_one_function and (loop.line or 0) <= line.line
