"""From segments to processes: copies dropped, and the files of one process joined."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from graphtrace.read.log.segment import BACKWARD_START, Segment
from graphtrace.read.problems import Problems
from graphtrace.read.runs.parents import find_parents
from graphtrace.read.runs.process_log import ProcessLog, rank_in_name

# Containers hand out one pid again and again. A file continues one of the latest processes that are like it.
_LATEST_ALIKE = 16


def find_processes(segments: list[Segment], problems: Problems) -> list[ProcessLog]:
    """Oldest first."""
    _report_disagreements(segments, problems)
    segments = _fuller_of_logged_and_rebuilt(segments, problems)
    segments = sorted(_without_copies(segments), key=lambda segment: (segment.start_ns or 0, segment.rank or 0))
    # The stamps of a log that was begun in mid-run can lack all that would date them.
    processes = [ProcessLog(sorted(each.segments, key=lambda part: part.replaces_a_log)) for each in _join(segments)]
    find_parents(processes)
    return processes


def _report_disagreements(segments: list[Segment], problems: Problems) -> None:
    by_file = defaultdict(list)
    for segment in segments:
        if segment.rank is not None:
            by_file[segment.file].append(segment)
    for file, ranked in by_file.items():
        named = rank_in_name(file)
        if named is not None and all(segment.rank != named for segment in ranked):
            message = f"the name says rank {named} but the records say rank {ranked[0].rank}; went by the records"
            problems.add("rank-disagrees", message, ranked[0].rank_line, file)


def _rank_of(segment: Segment) -> int | None:
    return rank_in_name(segment.file) if segment.rank is None else segment.rank


def _fuller_of_logged_and_rebuilt(segments: list[Segment], problems: Problems) -> list[Segment]:
    """A folder of tlparse's counts only where the log that it was made from is absent, or ends sooner."""
    logged = defaultdict(list)
    for segment in segments:
        if segment.rebuilt_with is None:
            logged[segment.pid, segment.rank].append(segment)
    dropped: set[int] = set()
    for rebuilt in (segment for segment in segments if segment.rebuilt_with is not None):
        # Not by its own end: the compile events in it can be a child's.
        start = rebuilt.start_ns or 0
        end = max((item.time_ns or 0 for item in rebuilt.items if item.name != BACKWARD_START), default=start)
        alike = logged[rebuilt.pid, rebuilt.rank]
        sources = [other for other in alike if (other.start_ns or 0) <= end and start <= (other.end_ns or 0)]
        if any((source.end_ns or 0) >= end for source in sources):
            dropped.add(id(rebuilt))
        else:
            dropped.update(map(id, sources))
            problems.include(rebuilt.rebuilt_with or [])
    return [segment for segment in segments if id(segment) not in dropped]


def _without_copies(segments: list[Segment]) -> Iterator[Segment]:
    """The longest copy stays, since one may have been taken while the job ran."""
    copies: dict[bytes, list[Segment]] = defaultdict(list)
    for segment in segments:
        copies[segment.first_record].append(segment)
    for alike in copies.values():
        # A shorter copy can end before it tells its rank or its process.
        covered: set[tuple[int | None, str | None]] = set()
        for segment in sorted(alike, key=lambda segment: (-segment.record_count, rank_in_name(segment.file) is None)):
            rank, process = _rank_of(segment), segment.process_id
            if (rank, process) not in covered:
                covered |= {(rank, process), (rank, None), (None, process), (None, None)}
                yield segment


@dataclass(eq=False)
class _Joined:
    """The segments of one process so far, and what they say of it."""

    number: int
    segments: list[Segment] = field(default_factory=list)
    ranks: set[int | None] = field(default_factory=set)
    ranks_in_names: set[int | None] = field(default_factory=set)
    process_id: str | None = None
    has_own_strings: bool = False
    end_ns: int = 0

    def add(self, segment: Segment) -> None:
        self.segments.append(segment)
        self.ranks.add(segment.rank)
        self.ranks_in_names.add(rank_in_name(segment.file))
        self.process_id = self.process_id or segment.process_id
        self.has_own_strings |= segment.has_own_strings
        self.end_ns = max(self.end_ns, segment.end_ns or 0)

    def is_continued_by(self, segment: Segment) -> bool:
        """Whether a segment with the same pid is a further file of this process."""
        other_rank = segment.rank is not None and bool(self.ranks - {None, segment.rank})
        if other_rank and (segment.start_ns or 0) < self.end_ns:
            return False
        if segment.process_id and self.process_id:
            return segment.process_id == self.process_id
        if segment.rank is None and len((self.ranks_in_names | {rank_in_name(segment.file)}) - {None}) > 1:
            return False
        return not other_rank and not (segment.has_own_strings and self.has_own_strings)


def _join(segments: list[Segment]) -> list[_Joined]:
    processes: list[_Joined] = []
    alike: dict[Hashable, dict[_Joined, None]] = defaultdict(dict)
    for segment in segments:
        pid, rank = segment.pid, _rank_of(segment)
        keys = [pid, (pid, "rank", rank), (pid, "process", segment.process_id)]
        latest = (islice(reversed(alike[key]), _LATEST_ALIKE) for key in (*keys, (pid, "rank", None)))
        possible = (known for some in latest for known in some if known.is_continued_by(segment))
        if (process := max(possible, key=lambda known: known.number, default=None)) is None:
            processes.append(process := _Joined(len(processes)))
        process.add(segment)
        for key in keys:
            alike[key][process] = None
    return processes
