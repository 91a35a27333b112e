"""Which call in a graph's generated code each kernel of a profile came from. What is not certain stays unplaced."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from graphtrace.ir.calls import KernelCall

# A C++ kernel is profiled under a prefix with Inductor's own number for the graph.
_GENERATED = re.compile(r"(?:graph_\w+?_)?((?:cpp|triton)_\w+_\d+)")
_EXTERN_AS_PROFILED = {"bias_addmm": "addmm"}


@dataclass(frozen=True, slots=True)
class Launch:
    """What one call of an op ran; or one kernel, where the profile has no op for it."""

    op: str | None
    kernel: str  # the first, if there are several


def generated_name(profiled: str) -> str | None:
    """The name in the code of a kernel that Inductor generated."""
    match = _GENERATED.fullmatch(profiled)
    return match[1] if match else None


def place_launches(launches: Sequence[Launch], calls: Sequence[KernelCall]) -> list[KernelCall | None]:
    """The call of each launch. Both are in the order of execution."""
    by_name: dict[str, list[KernelCall]] = defaultdict(list)
    for call in calls:
        for name in _names_of_call(call):
            by_name[name].append(call)
    alike: dict[tuple[KernelCall, ...], list[int]] = defaultdict(list)
    for position, launch in enumerate(launches):
        if named := next((by_name[name] for name in _names_of_launch(launch) if name in by_name), None):
            alike[tuple(named)].append(position)
    placed: list[KernelCall | None] = [None] * len(launches)
    for candidates, positions in alike.items():
        if len(candidates) in (1, len(positions)):
            for turn, position in enumerate(positions):
                placed[position] = candidates[turn % len(candidates)]
    for gap, between in _gaps(placed, calls):
        _fill_gap(launches, placed, gap, between)
    return placed


def _names_of_call(call: KernelCall) -> set[str]:
    if call.kind == "generated":
        return {call.name, *(call.definition.other_names if call.definition else ())}
    return set() if call.kind == "control" else {_EXTERN_AS_PROFILED.get(call.op, call.op)}


def _names_of_launch(launch: Launch) -> list[str]:
    return [generated_name(name) or name.rpartition("::")[2] for name in (launch.op, launch.kernel) if name]


def _gaps(placed: list[KernelCall | None], calls: Sequence[KernelCall]) -> Iterator[tuple[range, list[KernelCall]]]:
    """Each stretch of launches without a call, and the calls without a launch that stand between its neighbours."""
    taken = set(placed)
    known = [(position, call.index) for position, call in enumerate(placed) if call]
    for (first, after), (last, before) in zip([(-1, -1), *known], [*known, (len(placed), len(calls))], strict=True):
        if last - first > 1:
            yield range(first + 1, last), [call for call in calls[after + 1 : before] if call not in taken]


def _fill_gap(
    launches: Sequence[Launch], placed: list[KernelCall | None], positions: range, between: list[KernelCall]
) -> None:
    """A library's kernel has no op when a CUDA graph is replayed. It is then told by its place among the others."""
    for name in {name for call in between for name in _names_of_call(call)}:
        candidates = [call for call in between if name in _names_of_call(call)]
        named = [position for position in positions if name in _names_of_launch(launches[position])]
        if len(named) == len(candidates):
            for position, call in zip(named, candidates, strict=True):
                placed[position] = call
    externs = [call for call in between if call.kind in ("extern", "collective")]
    nameless = [
        position
        for position in positions
        if placed[position] is None and not launches[position].op and not generated_name(launches[position].kernel)
    ]
    if len(nameless) == len(positions) and len(externs) in (1, len(nameless)):
        for turn, position in enumerate(nameless):
            placed[position] = externs[turn % len(externs)]
