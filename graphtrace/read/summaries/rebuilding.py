"""Builds here the ranks that a worker could not: their files were grouped wrongly, or they need another rank's."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import replace

from graphtrace.model import TraceError
from graphtrace.read.files.find import InputFile
from graphtrace.read.log.segment import Segment
from graphtrace.read.runs.assembly import Contents
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.runs.runs import Run
from graphtrace.read.summaries.task import RankSummary, can_be_read_again, summary_of
from graphtrace.read.workers import Workers

_RANKS_AT_ONCE = 64


class Rebuilder:
    def __init__(self, run: Run, reduced: Contents, workers: Workers) -> None:
        self._run, self._reduced, self._workers = run, reduced, workers
        self._whole: Contents = {}
        self._places: dict[int, tuple[InputFile, int]] = {}  # by the id of a segment or a journal
        for file, content in reduced.items():
            for parts in (content.segments, [journal for _, journal in content.journals]):
                self._places |= {id(part): (file, position) for position, part in enumerate(parts)}

    def summaries(self, helpers: Mapping[int, Set[int]]) -> Iterator[tuple[int, RankSummary]]:
        """Of each rank in `helpers`, built beside those that are given for it."""
        numbers = list(helpers)
        for first in range(0, len(numbers), _RANKS_AT_ONCE):
            some = numbers[first : first + _RANKS_AT_ONCE]
            self._read({each for number in some for each in (number, *helpers[number])})
            for number in some:
                yield (
                    number,
                    summary_of(number, {each: self._logs(each) for each in sorted({number, *helpers[number]})}),
                )

    def _read(self, numbers: set[int]) -> None:
        logs = [log for number in numbers for log in self._run.ranks[number]]
        parts = (part for log in logs for part in (*log.segments, *(journal for _, journal in log.journals)))
        files = {self._places[id(part)][0] for part in parts if id(part) in self._places}
        self._whole = {file: content for file, content in self._whole.items() if file in files}
        self._whole |= {file: self._reduced[file] for file in files if not can_be_read_again(file)}
        for are_journals in (True, False):
            unread = [file for file in files - self._whole.keys() if file.is_recorders_journal is are_journals]
            self._whole |= self._workers.read(unread)

    def _logs(self, number: int) -> list[ProcessLog]:
        whole = {
            log: replace(log, segments=list(map(self._segment, log.segments)), journals=[])
            for log in self._run.ranks[number]
        }
        for reduced, log in whole.items():
            log.parent = whole.get(log.parent, log.parent) if log.parent else None
            # A job that has ended meanwhile has removed its journal, and its log holds all.
            for file, position in (self._places[id(journal)] for _, journal in reduced.journals):
                log.journals += self._whole[file].journals[position : position + 1]
        return list(whole.values())

    def _segment(self, reduced: Segment) -> Segment:
        if id(reduced) not in self._places:  # it only stands in for the log of a journal
            return reduced
        file, position = self._places[id(reduced)]
        for segment in self._whole[file].segments[position : position + 1]:
            if segment.first_record == reduced.first_record:
                return segment
        raise TraceError(f"{file.name} was replaced or removed while it was being read; try again")
