"""What a profile measured of a graph's kernels, by the calls in its generated code."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from graphtrace._text import duration
from graphtrace.ir.calls import KernelCall
from graphtrace.ir.timed_calls import Launch, place_launches
from graphtrace.model import Graph
from graphtrace.model.profile import ProfiledCall


@dataclass(frozen=True)
class KernelTime:
    """Over the profiled calls of the graph that ran it."""

    ns: float  # the median, of all its launches in one call of the graph
    share: float  # of the graph's kernel time
    samples: int  # calls of the graph
    launches: int  # in one of those, as a rule
    kernels: tuple[str, ...]  # as the profile names them
    op: str | None

    def __str__(self) -> str:
        return f"{duration(self.ns)}, {self.share:.0%} of its graph"


@dataclass
class KernelTimes:
    by_call: dict[int, KernelTime] = field(default_factory=dict)  # by `KernelCall.index`
    unplaced: list[KernelTime] = field(default_factory=list)  # whose call in the code is not known

    @property
    def remark(self) -> str:
        share = sum(time.share for time in self.unplaced)
        return f"{share:.0%} of the profiled time is in kernels whose call is not known." if share >= 0.005 else ""


def profiled_calls(graphs: Iterable[Graph]) -> list[ProfiledCall]:
    return [call for graph in graphs if graph.profile for call in graph.profile.usable_calls]


def kernel_times(copies: Iterable[Graph], calls: Sequence[KernelCall] = ()) -> KernelTimes:
    """`copies` have the code that `calls` are from. Without those, every kernel is unplaced."""
    profiled = profiled_calls(copies)
    samples: dict[KernelCall | Launch, list[NDArray[np.int64]]] = defaultdict(list)
    usual: dict[KernelCall | Launch, list[tuple[Launch, list[str]]]] = {}
    for alike in _with_equal_kernels(profiled):
        durations = np.array([call.columns.duration_ns[call.rows] for call in alike])
        launches, columns, names = zip(*_launches(alike[0]), strict=True)
        positions = defaultdict(list)
        for position, call in enumerate(place_launches(launches, calls)):
            positions[call or launches[position]].append(position)
        for owner, own in positions.items():
            samples[owner].append(durations[:, [column for each in own for column in columns[each]]].sum(axis=1))
            usual.setdefault(owner, [(launches[each], names[each]) for each in own])
    medians = {owner: float(np.median(np.concatenate(parts))) for owner, parts in samples.items()}
    counts = {owner: sum(map(len, parts)) for owner, parts in samples.items()}
    total = sum(ns * counts[owner] for owner, ns in medians.items())
    times = KernelTimes()
    for owner, ns in medians.items():
        kernels = tuple(dict.fromkeys(name for _, own_names in usual[owner] for name in own_names))
        share = ns * counts[owner] / total if total else 0
        time = KernelTime(ns, share, counts[owner], len(usual[owner]), kernels, usual[owner][0][0].op)
        if isinstance(owner, KernelCall):
            times.by_call[owner.index] = time
        else:
            times.unplaced.append(time)
    return times


def _with_equal_kernels(profiled: list[ProfiledCall]) -> list[list[ProfiledCall]]:
    """The largest group first. Nearly all calls of a graph run the same kernels, so those are placed once."""
    groups = defaultdict(list)
    for call in profiled:
        columns = call.columns.name_index, call.columns.op_index, call.columns.shares_op
        groups[call.columns, b"".join(column[call.rows].tobytes() for column in columns)].append(call)
    return sorted(groups.values(), key=len, reverse=True)


def _launches(call: ProfiledCall) -> Iterator[tuple[Launch, range, list[str]]]:
    """Each with the positions of its kernels in the call, and their names."""
    columns = call.columns
    names = [columns.names[index] for index in columns.name_index[call.rows].tolist()]
    ops = [None if index < 0 else columns.names[index] for index in columns.op_index[call.rows].tolist()]
    firsts = np.flatnonzero(~columns.shares_op[call.rows]).tolist()
    for first, end in zip(firsts, [*firsts[1:], len(names)], strict=True):
        yield Launch(ops[first], names[first]), range(first, end), names[first:end]
