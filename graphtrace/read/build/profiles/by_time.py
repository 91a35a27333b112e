"""Finding a profile's calls among the recorded executions of the same process."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from graphtrace.model import NO_TIME, Executions
from graphtrace.read.build.profiles.by_key import cache_key
from graphtrace.read.build.profiles.source import CLOCK_SLACK_NS, Source
from graphtrace.read.profiles.spans import Column, Spans

# By how much the two clocks may disagree within one profile.
_JITTER_NS = 200_000
_LEAST_AGREEMENT = 0.8
_SAMPLED_CALLS = 64
_MOST_OFFSETS = 2048  # for each call


@dataclass
class TimedJoin:
    rows: NDArray[np.intp]  # among the executions
    spans: Spans  # of those, on the profile's clock
    origin_ns: int  # the zero of that clock, on the rank's


def join_by_time(source: Source, executions: Executions, started_ns: int | None) -> TimedJoin | None:
    """None if the executions do not bear out that the profile is of them."""
    base_ns = source.base_ns(started_ns)
    join = _Join(source, executions, base_ns)
    offset = join.clock_offset()
    return None if offset is None else TimedJoin(*join.at(offset), base_ns + offset)


class _Join:
    """An offset is what must be added to the profile's times to give the recorder's."""

    def __init__(self, source: Source, executions: Executions, base_ns: int) -> None:
        self._source = source
        first, last = source.window
        start = executions.start_ns - base_ns
        tracks = {thread: n for n, (pid, thread) in enumerate(source.profile.tracks) if pid in source.pids}
        is_near = (start > first - CLOCK_SLACK_NS) & (start < last + CLOCK_SLACK_NS)
        rows = np.flatnonzero(is_near & (executions.duration_ns != NO_TIME))
        track = np.array([tracks.get(thread, -1) for thread in executions.thread[rows].tolist()], np.int64)
        self._rows = rows = rows[track >= 0]
        self._ran = Spans(track[track >= 0], start[rows], start[rows] + executions.duration_ns[rows])
        numbers: dict[str | None, int] = {None: 0}
        used, graph_of_row = np.unique(executions.graph_index[rows], return_inverse=True)
        keys = [numbers.setdefault(cache_key(executions.graphs[index]), len(numbers)) for index in used.tolist()]
        self._ran_key = np.array(keys, np.int64)[graph_of_row]
        exact = [position for position, graph in enumerate(source.calls.graphs) if graph.is_exact]
        spans = source.calls.spans
        self._marked = Spans(spans.track[exact], spans.start_ns[exact], spans.end_ns[exact])
        self._marked_key = np.array([numbers.get(source.calls.graphs[each].key, -1) for each in exact], np.int64)

    def clock_offset(self) -> int | None:
        if not len(self._ran):
            return None
        if not len(self._marked):
            return 0 if self._lie_in_frames() else None
        sample = np.unique(np.linspace(0, len(self._marked) - 1, _SAMPLED_CALLS).astype(np.intp))
        agreement, misfit_ns = self._fit(sample, 0)
        if agreement >= _LEAST_AGREEMENT and misfit_ns <= _JITTER_NS:
            return self._centred(sample, 0)
        # The clocks have parted. No two calls take quite the same time, so one offset fits better than all others.
        # It is sought from three calls, as one may have been interrupted between the recorder's stamp and its mark.
        offsets = {0, *(offset for call in sample[[0, len(sample) // 2, -1]] for offset in self._offsets(call))}
        fits = {offset: self._fit(sample, offset) for offset in offsets}
        agreeing = [offset for offset, (agreement, _) in fits.items() if agreement >= _LEAST_AGREEMENT]
        best = min(agreeing, key=lambda offset: fits[offset][1], default=None)
        if best is not None and fits[best][1] <= _JITTER_NS:
            return self._centred(sample, best)
        return 0 if 0 in agreeing else None

    def at(self, offset: int) -> tuple[NDArray[np.intp], Spans]:
        """The executions that the profile covers. Where one has a mark, that tells its span better."""
        start, end = self._ran.start_ns - offset, self._ran.end_ns - offset
        first, last = self._source.window
        covered = (start >= first) & ((end <= last) | ((start < last) & self._source.profile.is_cut))
        every = np.arange(len(self._marked))
        ran = self._executions_of(every, offset)
        marked, ran = every[ran >= 0], ran[ran >= 0]
        start[ran], end[ran], covered[ran] = self._marked.start_ns[marked], self._marked.end_ns[marked], True
        return self._rows[covered], Spans(self._ran.track[covered], start[covered], end[covered])

    def _executions_of(self, calls: NDArray[np.intp], offset: int) -> Column:
        """The execution that each of these marked calls lies in, or -1 if there is none or it cannot be that."""
        start, end = self._marked.start_ns[calls] + offset, self._marked.end_ns[calls] + offset
        margin = np.minimum((end - start) // 2, _JITTER_NS)
        ran = self._ran.innermost(self._marked.track[calls], start + margin, end - margin)
        return np.where((ran >= 0) & _may_be_equal(self._ran_key[ran], self._marked_key[calls]), ran, -1)

    def _fit(self, calls: NDArray[np.intp], offset: int) -> tuple[float, float]:
        """The share of these calls that have an execution, and how far their ends lie from its ends, as a rule."""
        before, after = self._margins(calls, offset)
        return len(before) / len(calls), float(np.median(abs(before) + abs(after)) / 2) if len(before) else np.inf

    def _centred(self, calls: NDArray[np.intp], offset: int) -> int:
        """Corrected if the marks stick out of their executions, which would cut ops off those that have no mark."""
        before, after = map(np.median, self._margins(calls, offset))
        return offset if min(before, after) >= 0 else offset + int(after - before) // 2

    def _margins(self, calls: NDArray[np.intp], offset: int) -> tuple[Column, Column]:
        """For those of these calls that have an execution, how much earlier that starts, and how much later it ends."""
        ran = self._executions_of(calls, offset)
        found, ran = calls[ran >= 0], ran[ran >= 0]
        before = self._marked.start_ns[found] + offset - self._ran.start_ns[ran]
        return before, self._ran.end_ns[ran] - self._marked.end_ns[found] - offset

    def _offsets(self, call: int) -> list[int]:
        """Those that put this call in the middle of an execution, the smallest first."""
        ran, marked = self._ran, self._marked
        spare = (ran.end_ns - ran.start_ns) - (marked.end_ns[call] - marked.start_ns[call])
        alike = (ran.track == marked.track[call]) & _may_be_equal(self._ran_key, self._marked_key[call])
        offsets = (ran.start_ns + spare // 2 - marked.start_ns[call])[alike & (spare > -_JITTER_NS)]
        return list(offsets[np.argsort(abs(offsets))[:_MOST_OFFSETS]].tolist())

    def _lie_in_frames(self) -> bool:
        """Without marks for graphs, as in torch 2.8, those for frames and autograd functions must hold executions."""
        frames = self._source.calls.spans
        middle = (self._ran.start_ns + self._ran.end_ns) // 2
        first, last = self._source.window
        during = (middle >= first) & (middle <= last)
        holders = frames.innermost(self._ran.track[during], middle[during], middle[during])
        return bool(during.any() and (not len(frames) or (holders >= 0).mean() >= _LEAST_AGREEMENT))


def _may_be_equal(key: Column, other: Column) -> NDArray[np.bool_]:
    """0 stands for no key."""
    return np.asarray((key == other) | (key == 0) | (other == 0))
