"""All that the page knows about one rank."""

from typing import TypedDict

from graphtrace.report.html.payload.compiles import CompileData, DumpRef, EventData, LinkData, StackTreeRow
from graphtrace.report.html.payload.graphs import GraphData
from graphtrace.report.html.payload.json_blob import JsonBlob
from graphtrace.report.html.payload.lane import LaneData
from graphtrace.report.html.payload.steps import StepSummary


class DumpEntry(TypedDict):
    name: str
    kind: str
    language: str
    size: int
    attempt: int
    filename: str | None
    fileNames: JsonBlob[dict[str, str]] | None  # by the numbers that stand for them in its text
    pack: int
    text: int  # its position in that pack


class OutsideData(TypedDict):
    """What a rank logged outside any compile."""

    dumps: list[DumpRef]
    events: list[EventData]
    links: list[LinkData]


class RankData(TypedDict):
    number: int
    complete: bool  # whether its dumps, metrics and stacks fit the budget
    graphs: list[GraphData]
    compiles: list[CompileData]
    outside: OutsideData
    dumps: list[DumpEntry]
    stackTree: list[StackTreeRow] | None
    steps: StepSummary | None
    lane: LaneData
