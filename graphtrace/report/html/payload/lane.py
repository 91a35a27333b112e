"""What the timeline draws for a rank. Indexes count from the lane's `offset`; times in columns are in `tick`s."""

from typing import Literal, TypedDict

from graphtrace.report.html.payload.events import EventsData, StallData


class Stretch(TypedDict):
    first: int
    end: int


class CallTimesData(TypedDict):
    columns: str  # a blob, a row for each kept execution: the pause before it, its length, the change of thread
    start: int


class DeviceTimesData(TypedDict):
    # A blob, a row for each profiled execution: the differences from row to row of its index and of its first kernel's
    # start; the time from that to its last kernel's end; the sum of its kernels. In nanoseconds.
    columns: str
    start: int


class StepTimesData(TypedDict):
    # A blob, a row for `stride` steps: the slack before them; then the time in graphs, loading, in the optimizer,
    # waiting, compiling, in none of those, and from the last event to the end of a record that stops short.
    columns: str
    start: int
    stride: int


class LaneStepsData(TypedDict):
    """Both blobs hold the differences from row to row."""

    first: int
    bounds: str  # the index and the order axis's column at which each step starts, and at which the last one ends
    numbers: str  # each index at which the analysis's step column changes, and its value from there on
    times: StepTimesData | None
    unfinished: Literal["at", "after"] | None  # the record stops in the last step; or that is the time after a step


class SpanData(TypedDict):
    name: str
    start: int
    duration: int | None
    compile: int


class MarkData(TypedDict):
    label: str
    time: int
    index: int


class LaneData(TypedDict):
    offset: int
    order: str  # a blob, a row for each execution: its position in `graphOf`, and its outcome
    shifts: str | None  # a blob of differences: from which indexes on executions stand how many columns further right
    graphOf: list[int]  # positions among the rank's graphs
    tick: int
    kept: list[Stretch]  # the executions that have their own times
    times: CallTimesData | None
    device: DeviceTimesData | None
    steps: LaneStepsData | None
    events: EventsData | None
    stalls: list[StallData]  # the latest first
    spans: list[SpanData]
    marks: list[MarkData]
    gaps: list[int]  # the index that follows each
    lastSeen: int | None
    silentUntil: int | None  # the end of the run, if an error is about this rank's end, and it fell silent before
    ended: bool | None
