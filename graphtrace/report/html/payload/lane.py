"""What the timeline draws for a rank. Indexes count from the lane's `offset`; times in columns are in `tick`s."""

from typing import TypedDict


class Stretch(TypedDict):
    first: int
    end: int


class CallTimesData(TypedDict):
    columns: str  # a blob, a row for each kept execution: the pause before it, its length, the change of thread
    start: int


class StepTimesData(TypedDict):
    columns: str  # a blob, a row for `stride` steps: the slack before them; time in graphs, between, and compiling
    start: int
    stride: int


class LaneStepsData(TypedDict):
    """Both blobs hold the differences from row to row."""

    first: int
    bounds: str  # the index at which each step starts, and at which the last one ends
    numbers: str  # each index at which the analysis's step column changes, and its value from there on
    times: StepTimesData | None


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
    graphOf: list[int]  # positions among the rank's graphs
    tick: int
    kept: list[Stretch]  # the executions that have their own times
    times: CallTimesData | None
    steps: LaneStepsData | None
    spans: list[SpanData]
    marks: list[MarkData]
    gaps: list[int]  # the index that follows each
    lastSeen: int | None
    ended: bool | None
