"""Ties children to their parents: by the recorder's word or, where it did not run in the child, by a guess."""

from collections import defaultdict
from collections.abc import Hashable

from graphtrace.read.runs.process_log import ProcessLog


def find_parents(processes: list[ProcessLog]) -> None:
    """`processes` are oldest first."""
    by_id = {process.text("process"): process for process in processes if process.record}
    unsure = set(filter(needs_a_guess, processes))
    earlier = _PossibleParents()
    for process in processes:
        parent = earlier.guess(process) if process in unsure else by_id.get(process.text("parent") or "")
        if parent and parent is not process and process not in parent.ancestors():
            process.parent = parent
        if unsure:
            earlier.add(process)


def needs_a_guess(process: ProcessLog) -> bool:
    """It looks like a child, and the recorder did not run in it."""
    return not process.record and not (process.has_own_strings and starts_compiles(process))


def starts_compiles(process: ProcessLog) -> bool:
    return any(item.name == "dynamo_start" for item in process.items)


class _PossibleParents:
    """A fork child inherits its parent's strings; a compile worker logs dumps while its parent runs."""

    def __init__(self) -> None:
        # By the kind of child, its rank and a clue: nothing, a file, or the md5 of code. The latest last.
        self._by_clue: dict[Hashable, list[ProcessLog]] = defaultdict(list)
        self._codes: dict[ProcessLog, set[str]] = {}
        self._files: dict[ProcessLog, set[str]] = {}

    def add(self, process: ProcessLog) -> None:
        self._codes[process], self._files[process] = process.code_md5s, set(process.files)
        children = ["fork"] * process.has_own_strings + ["worker"] * starts_compiles(process)
        for child in children:
            for rank in {None, process.rank}:
                for clue in (None, *self._files[process], *self._codes[process]):
                    self._by_clue[child, rank, clue].append(process)

    def guess(self, process: ProcessLog) -> ProcessLog | None:
        child = "fork" if starts_compiles(process) else "worker"
        codes = {item.logged_md5: None for item in process.items if item.logged_md5}
        possible = []
        for clue in (None, process.file, *codes):
            parents = self._by_clue.get((child, process.rank, clue), [])
            # One that has ended by now has ended for all later workers too.
            while child == "worker" and parents and parents[-1].end_ns < process.start_ns:
                parents.pop()
            possible += parents[-1:]

        def evidence(other: ProcessLog) -> tuple[bool, bool, int]:
            return not self._codes[other].isdisjoint(codes), process.file in self._files[other], other.start_ns

        return max(dict.fromkeys(possible), key=evidence, default=None)
