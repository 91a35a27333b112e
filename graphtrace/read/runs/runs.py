"""Telling apart the runs in one folder.

Hosts' clocks differ and runs can follow each other within seconds, so time is the last resort. First come
what the recorder knows of launchers and parents, and the rule that a run has each rank once.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from graphtrace.read.runs.processes import ProcessLog

_SECOND = 10**9
_GAP_ON_ONE_HOST = 60 * _SECOND
_GAP_BETWEEN_HOSTS = 15 * 3600 * _SECOND  # a clock can be off by a whole time zone


@dataclass(eq=False)
class Run:
    # Each rank's processes, the main one first.
    ranks: dict[int, list[ProcessLog]] = field(default_factory=dict)
    _first: ProcessLog | None = None
    _on_host: dict[str | None, ProcessLog] = field(default_factory=dict)
    _restarts: dict[str | None, int | None] = field(default_factory=dict)

    @property
    def start_ns(self) -> int:
        return self._first.start_ns if self._first else 0

    @property
    def processes(self) -> list[ProcessLog]:
        return [process for processes in self.ranks.values() for process in processes]

    def add(self, rank: int, process: ProcessLog) -> None:
        self.ranks.setdefault(rank, []).append(process)
        self._first = self._first or process
        self._on_host.setdefault(process.text("host"), process)
        self._restarts.setdefault(process.text("launcher"), process.number("restart"))

    def distance(self, process: ProcessLog) -> int | None:
        """How far apart they started, or None if the process cannot be of this run."""
        host, launcher = process.text("host"), process.text("launcher")
        peer = self._on_host.get(host) or self._first
        if peer is None or process.rank in self.ranks:
            return None
        if launcher and self._restarts.get(launcher, process.number("restart")) != process.number("restart"):
            return None
        for name in ("job", "world_size"):
            mine, theirs = process.record.get(name), peer.record.get(name)
            if mine and theirs and mine != theirs:
                return None
        gap = max(process.start_ns - peer.end_ns, peer.start_ns - process.end_ns)
        return abs(process.start_ns - peer.start_ns) if gap <= _widest_gap(process, peer) else None


def _widest_gap(process: ProcessLog, peer: ProcessLog) -> int:
    """How long one process of a run can seem to start after another has ended."""
    if process.text("host") is None or process.text("host") != peer.text("host"):
        return _GAP_BETWEEN_HOSTS
    return _GAP_ON_ONE_HOST if process.text("launcher") == peer.text("launcher") else 0


def find_runs(processes: list[ProcessLog]) -> list[Run]:
    """Oldest first."""
    runs: list[Run] = []
    by_launch: dict[Hashable, list[Run]] = defaultdict(list)
    owners: dict[int, list[ProcessLog]] = defaultdict(list)
    for process in processes:
        if process.rank is not None and all(other.rank != process.rank for other in process.ancestors()):
            owners[process.rank].append(process)
    # The rank that was there most often lays out the runs.
    for rank in sorted(owners, key=lambda rank: (-len(owners[rank]), rank)):
        _place_rank(rank, owners[rank], runs, by_launch)
    _place_the_rest(processes, runs, by_launch)
    for run in runs:
        run.ranks = dict(sorted(run.ranks.items()))
    return sorted(runs, key=lambda run: run.start_ns)


def _launch(process: ProcessLog) -> Hashable:
    """Equal for processes that were started together on one host."""
    root = [process, *process.ancestors()][-1]
    if launcher := root.text("launcher"):
        return launcher, root.number("restart")
    return root.text("parent") or root.text("process") or id(root)


def _place_rank(rank: int, owners: list[ProcessLog], runs: list[Run], by_launch: dict[Hashable, list[Run]]) -> None:
    def place(process: ProcessLog, run: Run) -> None:
        run.add(rank, process)
        if run not in by_launch[_launch(process)]:
            by_launch[_launch(process)].append(run)

    waiting = []
    for process in owners:
        open_runs = [run for run in by_launch[_launch(process)] if rank not in run.ranks]
        if len(open_runs) == 1:
            place(process, open_runs[0])
        else:
            waiting.append(process)
    for process, run in _pairs(
        waiting, sorted((run for run in runs if rank not in run.ranks), key=lambda run: run.start_ns)
    ):
        place(process, run)
        waiting.remove(process)
    for process in waiting:
        runs.append(Run())
        place(process, runs[-1])


def _pairs(processes: list[ProcessLog], runs: list[Run]) -> list[tuple[ProcessLog, Run]]:
    distances = {
        (process, run): distance
        for process in processes
        for run in runs
        if (distance := run.distance(process)) is not None
    }
    possible = [run for run in runs if any((process, run) in distances for process in processes)]
    in_order = list(zip(processes, possible, strict=False))
    if len(processes) == len(possible) and all(pair in distances for pair in in_order):
        return in_order
    pairs: list[tuple[ProcessLog, Run]] = []
    for process, run in sorted(distances, key=distances.__getitem__):
        if all(process is not taken and run is not filled for taken, filled in pairs):
            pairs.append((process, run))
    return pairs


def _place_the_rest(processes: list[ProcessLog], runs: list[Run], by_launch: dict[Hashable, list[Run]]) -> None:
    """Children go with their parents; a process with no rank is rank 0."""
    homes = {process: (run, rank) for run in runs for rank, placed in run.ranks.items() for process in placed}
    for process in sorted(processes, key=lambda process: len([*process.ancestors()])):
        if process in homes:
            continue
        home = next((homes[other] for other in process.ancestors() if other in homes), None)
        if home is None:
            launched = by_launch[_launch(process)]
            if not launched:
                runs.append(Run())
                launched.append(runs[-1])
            elif not _did_something(process):
                continue  # it only started the ranks
            home = (min(launched, key=lambda run: abs(run.start_ns - process.start_ns)), 0)
        homes[process] = home
        home[0].add(home[1], process)


def _did_something(process: ProcessLog) -> bool:
    return any(len(journal.entries) for _, journal in process.journals) or any(
        segment.entries
        or any(item.compile_id or (item.dump and item.name != "torch_version") for item in segment.items)
        for segment in process.segments
    )
