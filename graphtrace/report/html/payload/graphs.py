"""Graphs, and their kernels and pictures."""

from typing import TypedDict

from graphtrace.report.html.payload.compiles import DumpRef
from graphtrace.report.html.payload.json_blob import JsonBlob


class BenchData(TypedDict):
    summary: str
    ms: float | None
    lines: list[str]


class LineRange(TypedDict):
    first: int
    last: int


class KernelCallData(TypedDict):
    index: int
    name: str
    kind: str
    line: int  # in the output code, as is `definition`
    definition: LineRange | None
    nodes: list[int]  # those that it computes
    ops: list[str]
    prepares: list[str]  # other calls' ops, whose arguments it lays out
    read: float | None  # bytes
    written: float | None
    bench: BenchData | None


class KernelNode(TypedDict):
    name: str
    line: int  # in the graph's dump
    source: int | None  # a position in the table's `sources`
    earlyLines: int  # a position in the table's `earlyLines`


class QuotedLine(TypedDict):
    file: str
    line: int
    function: str
    code: str


class KernelTableData(TypedDict):
    """A graph's calls, nodes and source lines, which refer to each other by position."""

    remarks: str
    sizes: dict[str, int]
    graphDump: str | None  # the id of the dump that the nodes are from
    earlyDump: str | None  # the id of the pre-grad or Dynamo graph
    earlyLines: list[list[int]]  # sets of lines in that dump
    calls: list[KernelCallData]
    nodes: list[KernelNode]
    sources: list[QuotedLine]


class PictureData(TypedDict, total=False):
    svg: str  # a blob
    folded: bool
    message: str  # why there is no `svg`


class PicturesData(TypedDict, total=False):
    message: str  # why the code cannot be read; then there is nothing else
    table: JsonBlob[KernelTableData]
    views: dict[str, PictureData]
    leftOut: str  # why the table or a view is missing


class GraphOutline(TypedDict):
    name: str
    label: str
    kind: str
    id: str | None  # of its compile
    file: str | None
    line: int | None
    cache: str | None
    devices: list[str]
    launch: bool  # whether its times are only those of launching kernels
    compileTime: int | None
    colour: int
    row: int  # its position among the run's graphs
    calls: int
    total: int | None
    median: int | None
    p99: int | None


class GraphData(GraphOutline):
    """A graph of one rank."""

    compile: int | None  # a position among the rank's compiles
    dumps: list[DumpRef]
    pictures: PicturesData | None


class RunGraph(GraphOutline):
    """A graph on all of `ranks` together. Its name is that on `rank`."""

    rank: int
    ranks: list[int]
    bench: BenchData | None
