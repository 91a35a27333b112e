"""Telling apart the runs in one folder.

Hosts' clocks differ and runs can follow each other within seconds, so time is the last resort. First come
what the recorder knows of launchers and parents, and the rule that a run has each rank once.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from graphtrace.read.runs.process_log import ProcessLog

_SECOND = 10**9
_GAP_ON_ONE_HOST = 60 * _SECOND
_GAP_BETWEEN_HOSTS = 15 * 3600 * _SECOND  # a clock can be off by a whole time zone
_NEIGHBOURS = 16  # how many runs on either side of its start a process is compared with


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

    @property
    def files(self) -> set[str]:
        return {file for process in self.processes for file in process.files}

    @property
    def job(self) -> str | None:
        return self._first.text("job") if self._first else None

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


# The runs that have a process of each launch, as the keys of a dict: in order, and each once.
_ByLaunch = dict[Hashable, dict[Run, None]]


def _widest_gap(process: ProcessLog, peer: ProcessLog) -> int:
    """How long one process of a run can seem to start after another has ended."""
    if process.text("host") is None or process.text("host") != peer.text("host"):
        return _GAP_BETWEEN_HOSTS
    return _GAP_ON_ONE_HOST if process.text("launcher") == peer.text("launcher") else 0


def find_runs(processes: list[ProcessLog]) -> list[Run]:
    """Oldest first."""
    runs: list[Run] = []
    by_launch: _ByLaunch = defaultdict(dict)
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
    return _by_start(runs)


def _launch(process: ProcessLog) -> Hashable:
    """Equal for processes that were started together on one host."""
    root = [process, *process.ancestors()][-1]
    if launcher := root.text("launcher"):
        return launcher, root.number("restart")
    return root.text("parent") or root.text("process") or id(root)


def _place_rank(rank: int, owners: list[ProcessLog], runs: list[Run], by_launch: _ByLaunch) -> None:
    def place(process: ProcessLog, run: Run) -> None:
        run.add(rank, process)
        by_launch[_launch(process)][run] = None

    open_runs = {key: [run for run in by_launch[key] if rank not in run.ranks] for key in set(map(_launch, owners))}
    waiting = []
    for process in owners:
        launched = open_runs[_launch(process)]
        if len(launched) == 1 and rank not in launched[0].ranks:
            place(process, launched[0])
        else:
            waiting.append(process)
    pairs = _pairs(waiting, _by_start(run for run in runs if rank not in run.ranks)) if waiting else {}
    for process in waiting:
        if process not in pairs:
            runs.append(Run())
        place(process, pairs.get(process, runs[-1]))


def _by_start(runs: Iterable[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: run.start_ns)


def _near(process: ProcessLog, runs: list[Run]) -> list[Run]:
    """`runs` are in start order."""
    at = bisect_left(runs, process.start_ns, key=lambda run: run.start_ns)
    return runs[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]


def _pairs(processes: list[ProcessLog], runs: list[Run]) -> dict[ProcessLog, Run]:
    """One to one and in start order if they can be, since clocks differ. Else the closest starts go together."""
    by_job = defaultdict(list)
    for run in runs:
        by_job[run.job].append(run)
    distances = {
        (process, run): distance
        for place, process in enumerate(processes)
        for run in dict.fromkeys(
            [*_near(process, runs), *_near(process, by_job[process.text("job")]), *runs[place : place + 1]]
        )
        if (distance := run.distance(process)) is not None
    }
    reached = {run for _, run in distances}
    possible = [run for run in runs if run in reached]
    in_order = dict(zip(processes, possible, strict=False))
    if len(processes) == len(possible) and all(run.distance(process) is not None for process, run in in_order.items()):
        return in_order
    pairs: dict[ProcessLog, Run] = {}
    filled = set()
    for process, run in sorted(distances, key=distances.__getitem__):
        if process not in pairs and run not in filled:
            pairs[process] = run
            filled.add(run)
    return pairs


def _place_the_rest(processes: list[ProcessLog], runs: list[Run], by_launch: _ByLaunch) -> None:
    """Children go with their parents; a process with no rank is rank 0."""
    homes = {process: (run, rank) for run in runs for rank, placed in run.ranks.items() for process in placed}
    launches = {key: _by_start(launched) for key, launched in by_launch.items()}
    for process in sorted(processes, key=lambda process: len([*process.ancestors()])):
        if process in homes:
            continue
        home = next((homes[other] for other in process.ancestors() if other in homes), None)
        if home is None:
            launched = launches.setdefault(_launch(process), [])
            if not launched:
                runs.append(Run())
                launched.append(runs[-1])
            elif not did_something(process):
                continue  # it only started the ranks
            home = (min(_near(process, launched), key=lambda run: abs(run.start_ns - process.start_ns)), 0)
        homes[process] = home
        home[0].add(home[1], process)


def did_something(process: ProcessLog) -> bool:
    return any(len(journal.entries) for _, journal in process.journals) or any(
        segment.entries
        or any(item.compile_id or (item.dump and item.name != "torch_version") for item in segment.items)
        for segment in process.segments
    )
