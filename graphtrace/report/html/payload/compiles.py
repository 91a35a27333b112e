"""Compiles, what happened in them, and the source that they quote."""

from typing import TypedDict

from graphtrace.report.html.payload.json_blob import JsonBlob


class Place(TypedDict):
    file: str
    line: int | None
    function: str | None
    origin: str  # "user", "library" or "torch"
    code: str | None


class EventData(TypedDict):
    kind: str
    reason: str | None  # None where it could quote the model, and the report must not
    detail: str | None
    place: Place | None
    stack: list[Place]


class CompileRef(TypedDict):
    index: int
    id: str


class EventRow(EventData):
    """An event, however many ranks and compiles share it. Its counts and compiles are those of `rank`."""

    userPlace: Place | None  # the innermost frame of the user's own
    rank: int
    ranks: list[int]
    times: int
    function: str | None
    compiles: list[CompileRef]
    calls: int | None  # of the graphs that came of it


class SpecializationData(TypedDict):
    symbol: str | None
    value: str
    sources: list[str]
    reason: str | None
    place: Place | None
    stack: list[Place]


class GuardData(TypedDict):
    kind: str
    expression: str
    place: Place | None


class LinkData(TypedDict):
    name: str
    url: str


class Metric(TypedDict):
    name: str
    value: object


class Phase(TypedDict):
    name: str
    duration: int


class DumpRef(TypedDict):
    id: str  # "kind", "kind#2", ...
    position: int  # among the rank's dumps


class CompileDetails(TypedDict):
    stack: list[Place]
    events: list[EventData]
    specializations: list[SpecializationData]
    links: list[LinkData]
    metrics: list[Metric]
    backwardMetrics: list[Metric]


class CompileOutline(TypedDict):
    id: str
    label: str
    file: str | None
    line: int | None
    status: str
    attempt: int
    cache: str | None
    duration: int | None
    later: int  # spent on its backward graph and on autotuning
    phases: list[Phase]


class CompileData(CompileOutline):
    details: CompileDetails | None  # None past the budget for dumps
    guards: JsonBlob[list[GuardData]] | None
    failedCompile: int | None  # the position of the compile whose guard failed, for a recompile
    graphs: list[int]  # positions among the rank's graphs
    dumps: list[DumpRef]


class StackTreeRow(TypedDict):
    indent: int
    branch: bool  # whether it is the first row after a fork
    frame: Place
    compiles: list[int]  # those whose stack ends here


class SourceMarkData(TypedDict):
    kind: str
    text: str
    rank: int
    compile: int | None


class SourceLineData(TypedDict):
    number: int
    code: str | None
    function: str | None
    marks: list[SourceMarkData]


class SourceFileData(TypedDict):
    name: str
    origin: str
    lines: list[SourceLineData]
