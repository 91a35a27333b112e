"""The blob named "run", which the page reads first and which leads to all others."""

from typing import Literal, TypedDict

from graphtrace.report.html.payload.compiles import EventRow, SourceFileData
from graphtrace.report.html.payload.graphs import RunGraph, RunKernels
from graphtrace.report.html.payload.json_blob import JsonBlob
from graphtrace.report.html.payload.rank import RankData
from graphtrace.report.html.payload.steps import HeatMapData
from graphtrace.report.html.payload.timeline import Target, TimelineData

Axis = Literal["time", "order"]


class SpotData(TypedDict):
    """The place in a lane that a finding points at."""

    rank: int
    target: Target
    atRunTime: bool  # as against a finding about a compile
    severity: Literal["error", "warning"]
    kind: str
    axis: Axis


class ProblemData(TypedDict):
    cause: str
    message: str
    file: str | None
    line: int | None
    count: int


class RankEntry(TypedDict):
    number: int
    blob: JsonBlob[RankData]
    complete: bool
    host: str | None
    error: str | None
    pids: list[int | None]
    files: list[str]
    ended: bool | None
    timed: bool
    executions: int
    graphs: int
    compiles: int


class RunFacts(TypedDict):
    script: str | None
    torch: str | None
    started: str | None
    firstRank: int  # the one to show unless another is asked for
    groups: list[list[int]]  # ranks that ran the same order, also those that a sample leaves out
    namedRanks: list[int]  # those that findings single out
    missingRanks: list[int]
    spots: list[SpotData]
    hasOrder: bool
    hasSteps: bool
    someSteps: bool  # whether --steps chose a part
    problems: list[ProblemData]


class RunData(RunFacts, TimelineData):
    ranks: list[RankEntry]
    graphs: list[RunGraph]
    checked: list[str]
    notChecked: list[str]
    hasDumps: bool
    mask: str | None  # what stands for a secret, if secrets are masked
    dumpTitles: dict[str, str]
    eventCount: int
    events: JsonBlob[list[EventRow]]
    source: JsonBlob[list[SourceFileData]] | None
    kernels: JsonBlob[RunKernels] | None
    benchWarnings: list[str]
    heatMap: JsonBlob[HeatMapData] | None
    timelineNotes: list[str]
    notes: list[str]
