"""Collecting problems, one for each cause and file."""

from collections.abc import Iterable
from dataclasses import replace

from graphtrace.model import Problem


class Problems:
    def __init__(self, file: str | None = None) -> None:
        self._file = file
        self._first: dict[tuple[str, str | None], Problem] = {}
        self._counts: dict[tuple[str, str | None], int] = {}

    def add(self, cause: str, message: str, line: int | None = None, file: str | None = None) -> None:
        key = (cause, file or self._file)
        if key not in self._first:
            self._first[key] = Problem(cause, message, key[1], line)
        self._counts[key] = self._counts.get(key, 0) + 1

    def include(self, found: Iterable[Problem]) -> None:
        """Problems that were counted elsewhere. Including one again changes nothing."""
        for problem in found:
            key = (problem.cause, problem.file)
            self._first[key], self._counts[key] = problem, problem.count

    def extend(self, found: Iterable[Problem]) -> None:
        """Further cases, which were counted elsewhere."""
        for problem in found:
            key = (problem.cause, problem.file)
            self._first.setdefault(key, problem)
            self._counts[key] = self._counts.get(key, 0) + problem.count

    def all(self) -> list[Problem]:
        return [replace(problem, count=self._counts[key]) for key, problem in self._first.items()]
