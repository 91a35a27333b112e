"""What all lanes of the timeline share."""

from typing import TypedDict

from graphtrace.report.html.payload.events import CallTableData
from graphtrace.report.html.payload.json_blob import JsonBlob
from graphtrace.report.html.payload.steps import UsualStep


class Target(TypedDict):
    """A place in a rank's lane, in the fields of the URL."""

    at: int | None  # an execution
    event: int | None  # a row of the timeline
    stall: int | None
    skip: int | None  # the execution before which a graph was left out
    compile: int | None
    step: int | None


class ProfiledStretch(TypedDict):
    rank: int
    start: int
    end: int


class TimelineData(TypedDict):
    hasEvents: bool  # besides executions and marks
    hasSpans: bool
    profiled: ProfiledStretch | None  # the first rank's that a profile of this run covers
    callTables: JsonBlob[list[CallTableData]] | None  # None without collectives
    usualStep: UsualStep | None  # the one that `check` gives
