"""Graphs, and their kernels and pictures."""

from typing import TypedDict

from graphtrace.report.html.payload.compiles import DumpRef
from graphtrace.report.html.payload.json_blob import JsonBlob


class TimeData(TypedDict):
    """How long one call of a graph or kernel takes. The page gives each source a column."""

    source: str  # "benchmark on cpu"
    ns: float | None  # None where measuring failed
    summary: str  # the time, and after each comma a remark
    lines: list[str]  # details


class LineRange(TypedDict):
    first: int
    last: int


class KernelCallData(TypedDict):
    index: int  # -1 for a kernel of a profile whose call in the code is not known
    name: str
    kind: str
    line: int  # in the output code, as is `definition`
    definition: LineRange | None
    nodes: list[int]  # those that it computes
    ops: list[str]
    prepares: list[str]  # other calls' ops, whose arguments it lays out
    read: float | None  # bytes
    written: float | None
    branch: bool  # whether it runs under a condition or in a loop
    times: list[TimeData]  # the most telling first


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


class RunKernel(TypedDict):
    """Calls of one kernel in one graph, from the same source lines."""

    rank: int
    graph: str  # its name on `rank`
    row: int  # its position among the run's graphs
    call: KernelCallData  # the slowest of them
    repeats: int  # in the graph
    calls: int | None  # in the run, on all ranks
    sources: list[QuotedLine]
    moreSources: int
    totals: dict[str, float]  # nanoseconds of all those calls, by the source of the times


class RunKernels(TypedDict):
    kernels: list[RunKernel]
    graphsLeftOut: int  # whose code is too long for the budget, or cannot be read
    notes: list[str]  # on the profiles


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
    deviceMedian: int | None  # of the sum of its kernels' times, over the calls that a profile measured
    deviceTotal: int | None  # that, times its calls


class GraphData(GraphOutline):
    """A graph of one rank."""

    compile: int | None  # a position among the rank's compiles
    dumps: list[DumpRef]
    pictures: PicturesData | None


class EstimateData(TypedDict):
    ranks: list[int]
    ns: float


class RunGraph(GraphOutline):
    """A graph on all of `ranks` together. Its name is that on `rank`."""

    rank: int
    ranks: list[int]
    times: list[TimeData]
    estimates: list[EstimateData]  # Inductor's, of one call; the longest first
