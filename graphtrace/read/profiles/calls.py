"""The calls of compiled graphs that PyTorch marks in a profile."""

import re
from dataclasses import dataclass

import numpy as np

from graphtrace.read.profiles.events import ANNOTATION, OP, Profile
from graphtrace.read.profiles.spans import Spans

# Since torch 2.9 each call of an Inductor graph is marked. The other marks lie around it, and tell more of it.
_GRAPH, _REGION, _FORWARD, _BACKWARD, _BEFORE_GRAPH = "graph", "region", "forward", "backward", "before"
_MARK = re.compile(
    r"## Call CompiledFxGraph (?P<graph>\S+) ##|Torch-Compiled Region(: )?(?P<region>.*)"
    r"|(?P<forward>CompiledFunction)|(?P<backward>CompiledFunctionBackward)|(?P<before>Pregraph bytecode)"
)


@dataclass(frozen=True, slots=True)
class MarkedGraph:
    """All that a profile says of a graph."""

    key: str | None  # of the FX graph cache
    compile_id: str | None
    kind: str
    # False where the mark is that of a whole frame or autograd function, which can hold eager ops or several graphs.
    is_exact: bool
    place: int = 0  # among the graphs that its frame calls, where no key tells them apart


@dataclass
class Calls:
    """In start order."""

    spans: Spans
    graphs: list[MarkedGraph]


def is_mark(name: str) -> bool:
    return _MARK.fullmatch(name) is not None


def find_calls(profile: Profile) -> Calls:
    meanings = {
        number: (match.lastgroup, match[match.lastgroup])
        for number, name in enumerate(profile.names)
        if (match := _MARK.fullmatch(name)) and match.lastgroup
    }
    events = profile.events
    marks = events.take(np.flatnonzero(np.isin(events.name, list(meanings)) & np.isin(events.role, (OP, ANNOTATION))))
    marks = marks.take(np.lexsort((-marks.end_ns, marks.start_ns)))
    parents = Spans(marks.track, marks.start_ns, marks.end_ns).parent.tolist()
    graphs = _graphs([meanings[name] for name in marks.name.tolist()], parents, marks.sequence.tolist())
    calls = marks.take(np.array(list(graphs), np.intp))
    return Calls(Spans(calls.track, calls.start_ns, calls.end_ns), list(graphs.values()))


def _graphs(marks: list[tuple[str, str]], parents: list[int], sequences: list[int]) -> dict[int, MarkedGraph]:
    """By the position of each mark that stands for a call: the innermost one that there is."""
    inside: list[set[str]] = [set() for _ in marks]
    for (mark, _), parent in zip(marks, parents, strict=True):
        if parent >= 0:
            inside[parent].add(mark)
    # A frame can be compiled without a graph. Where this mark is in use, it tells.
    needed = {_BEFORE_GRAPH} & {mark for mark, _ in marks}
    compile_ids: list[str | None] = []
    frames: list[int] = []  # for each mark, the outermost one around it of the same frame and direction
    places: dict[int, int] = {}
    forwards: dict[int, tuple[str | None, int]] = {}  # by sequence number: the compile id and the place
    graphs = {}
    for position, ((mark, text), parent, sequence) in enumerate(zip(marks, parents, sequences, strict=True)):
        around = marks[parent][0] if parent >= 0 else None
        if mark == _BACKWARD:
            compile_id, places[position] = forwards.get(sequence, (None, 0))
        else:
            compile_id = text or None if mark == _REGION else compile_ids[parent] if around else None
        frame = position if mark in (_REGION, _BACKWARD) or not around else frames[parent]
        compile_ids.append(compile_id)
        frames.append(frame)
        if mark == _FORWARD and sequence >= 0:
            forwards[sequence] = compile_id, places.get(frame, 0)
        if mark == _GRAPH:
            kind = around if around in (_FORWARD, _BACKWARD) else "inference" if around else "unknown"
        elif mark in (_FORWARD, _BACKWARD) and _GRAPH not in inside[position]:
            kind = mark
        elif mark == _REGION and inside[position].isdisjoint((_GRAPH, _FORWARD)) and needed <= inside[position]:
            kind = "inference"
        else:
            continue
        place = places.get(frame, 0)
        places[frame] = place + 1
        key = text if mark == _GRAPH and text != "None" else None
        is_autograd = (compile_id or "").startswith("!")
        kind = _BACKWARD if is_autograd else kind or "unknown"
        graphs[position] = MarkedGraph(key, compile_id, kind, mark == _GRAPH, 0 if key else place)
    return graphs
