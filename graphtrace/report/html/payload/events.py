"""The events that are no executions, the places where a rank stood still, and collectives across ranks."""

from typing import TypedDict

from graphtrace.report.html.payload.compiles import Place
from graphtrace.report.html.payload.json_blob import JsonBlob


class CollectiveData(TypedDict):
    phrase: str  # such as "all_reduce (sum) of float32[8]"
    group: str | None
    table: int | None  # its position among the run's call tables; None if it cannot be matched
    launch: bool  # whether it returns once it is launched


class SiteData(TypedDict):
    kind: str
    name: str  # short enough for a bar
    fullName: str
    place: Place | None
    called: str | None
    collective: CollectiveData | None


class Period(TypedDict):
    start: int
    end: int


class UnmetCall(TypedDict):
    """A collective that not all members entered alike."""

    row: int
    note: str  # such as "waits for ranks 1, 3"
    absent: int | None  # the first of those that never entered it


class EventsData(TypedDict):
    sites: JsonBlob[list[SiteData]]
    # A blob, a row for each kept event: its row in the timeline, its start and its place among the steps, each as the
    # change from the event before; its site; its length; its outcome; its number, as the change at its site; one more
    # than the rank that it waited for, and for how long. A place is twice the step, plus 1 after its end; or -1.
    # A length of -1 lasts to the rank's end, and one of -2 is unknown.
    columns: str
    start: int
    tick: int
    unmet: list[UnmetCall]
    leftOut: list[Period]


class ThreadStack(TypedDict):
    name: str | None
    frames: list[Place]  # outermost first


class StallData(Period):
    """A time in which no event began or ended."""

    isFinal: bool  # the record ends in it
    step: str | None  # such as "after step 6"
    place: Place | None  # the innermost of the user's own code
    called: str | None
    # What it lay in, if anything.
    event: int | None
    execution: int | None
    inCompile: bool
    threads: JsonBlob[list[ThreadStack]] | None  # the working one first


class CallBlock(TypedDict):
    first: int
    last: int
    # A blob, a row for each member of each call: the call's number, and the member's row in its timeline or a code from
    # analyze/collectives/table.py, both as changes; the microseconds after the first member, and in it; its outcome.
    columns: str


class CallVersion(TypedDict):
    number: int
    ranks: list[int]
    phrase: str


class CallTableData(TypedDict):
    """The calls that the members of one group make together."""

    group: str
    members: list[int]
    blocks: list[CallBlock]
    mismatches: list[CallVersion]  # what each side entered, in the first calls that do not go together
