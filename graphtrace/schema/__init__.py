"""The record format, shared by the recorder and the reader. docs/record-format.md describes it."""

import struct
import zlib
from typing import TypedDict

FORMAT_VERSION = 2

# Top-level keys of payload-less records in PyTorch's log. Every body has "process", a ProcessRecord's id.
PROCESS = "graphtrace_process"
GRAPH = "graphtrace_graph"
FUSION = "graphtrace_fusion"
FRAME = "graphtrace_frame"
LIBRARIES = "graphtrace_libraries"
UNCALLED = "graphtrace_uncalled"
LABEL = "graphtrace_label"
SITE = "graphtrace_site"
GROUP = "graphtrace_group"
COUNTS = "graphtrace_counts"
STACKS = "graphtrace_stacks"
SAMPLES = "graphtrace_samples"
STATUS = "graphtrace_status"
NOTICE = "graphtrace_notice"
ALIVE = "graphtrace_alive"
END = "graphtrace_end"
# An artifact's name for single executions, and a top-level key for batches.
EXECUTION = "inductor_graph_execution"
RECORD_KEYS = (
    *(PROCESS, GRAPH, FUSION, FRAME, LIBRARIES, UNCALLED, LABEL, SITE, GROUP, COUNTS),
    *(STACKS, SAMPLES, STATUS, NOTICE, ALIVE, END, EXECUTION),
)
PYTORCH_ORDER = "graph_execution"

OUTCOMES = ("open", "returned", "raised", "unknown")
OPEN, RETURNED, RAISED, UNKNOWN = range(4)

# A process numbers its entries from 0. An entry's kind and number name its site: a graph, a mark's label, step(), or,
# from format 2, whatever the SITE record with that number describes.
KIND_EXECUTION, KIND_MARK, KIND_STEP, KIND_SITE = range(4)
COLUMNS = ("seq", "kind", "number", "thread", "start_ns", "duration_ns", "outcome")
SEQ, KIND, NUMBER, THREAD, START, DURATION, OUTCOME = range(len(COLUMNS))

# The events of a series are numbered, so that ranks can be lined up. An optimizer's and a loader's begin so.
STEP_SERIES = "step"
OPTIMIZER_SERIES = "optimizer"
SHARED_OPTIMIZER_SERIES = "optimizer 100"  # of all optimizers after the first hundred
LOADER_SERIES = "loader"
SCALER_SERIES = "scaler"
CAPTURE_SERIES = "capture"  # of the CUDA graphs that the job captures itself

INDUCTOR = "inductor"  # the backend of a graph whose record names none
LATE_COMPILE = "late compile"  # a call of a graph in which its backend, only then, has Inductor compile it

JOURNAL_MAGIC = b"graphtrace-ring\0"
# Magic, format version, slots, then the length and CRC-32 of the ProcessRecord that follows JOURNAL_STATUS as JSON.
JOURNAL_HEADER = struct.Struct("<16sIIII")
# Follows the header and is rewritten in place: heartbeat, rank and world size (-1 if unknown).
JOURNAL_STATUS = struct.Struct("<qii")
JOURNAL_SLOTS_AT = 4096
# `end` is 0 while open and negative if the call raised. `tag` is number << 2 | kind. `ticket` is seq + 1, and its
# remainder by the number of slots is the slot's index. The fields are stored in this order.
JOURNAL_SLOT_FIELDS = [("end", "<i8"), ("start", "<i8"), ("tag", "<u4"), ("thread", "<u4"), ("ticket", "<i8")]
JOURNAL_SLOT_BYTES = 32
KIND_BITS = 2

BATCH_NUMBERS = struct.Struct(f"<q{len(COLUMNS)}q{len(COLUMNS)}B")


class ProcessRecord(TypedDict):
    """Written before any other record of ours, and again when the rank changes or a new file starts."""

    process: str  # unique across hosts and over time
    format: int
    host: str
    pid: int
    rank: int | None
    world_size: int | None
    script: str | None
    torch: str
    python: str
    # The id of the process that this one is a fork or multiprocessing child of. It need not have logged.
    parent: str | None
    forked: bool
    # Under a launcher: a hash that is equal on all hosts of one job. Two jobs can have one hash.
    # Under torchrun also the id of its agent on this host, and how often that has restarted its workers.
    job: str | None
    launcher: str | None
    launcher_pid: int | None  # absent in older traces
    restart: int
    # Times elsewhere are monotonic: wall clock = time + wall_ns - monotonic_ns.
    wall_ns: int
    monotonic_ns: int
    probes: list[str]  # those that were on at the start, by their names in GRAPHTRACE_SKIP; from format 2


SourceLine = tuple[str, int | None, str]  # file, line and function


class Place(TypedDict):
    location: SourceLine | None  # the user's innermost line
    called: str | None  # the function that this line called, such as "backward"


class GroupRecord(TypedDict):
    group: str
    members: list[list[int]] | None  # global ranks in the group's order, as runs of first, count and stride
    backend: str
    description: str


class GroupStatusRecord(TypedDict):
    """Flight Recorder's numbers for the last collectives of one backend of a group. They count from 1; -1 for none."""

    group: str
    devices: list[str]  # the types that this backend serves
    enqueued: int
    started: int
    completed: int


class SingleRecord(TypedDict):
    """The payload of an EXECUTION artifact. If it is open, a batch repeats it once it has ended."""

    graph: str
    process: str
    seq: int
    thread: int
    start_ns: int
    duration_ns: int | None
    outcome: str


class BatchRecord(TypedDict, total=False):
    """Entries as rows of COLUMNS, with `seq` less the row's index and `start_ns` less that of the row before."""

    process: str
    count: int
    start_ns: int  # of the first row
    # A value is its column's base plus an unsigned little-endian integer of its column's width in bytes.
    bases: list[int]
    widths: list[int]
    rows: str  # base64
    planes: str  # or, from format 2: each row's first byte, each row's second and so on, in zlib and base64
    crc: int  # see batch_checksum


def batch_checksum(start_ns: int, bases: list[int], widths: list[int], rows: bytes) -> int:
    return zlib.crc32(rows, zlib.crc32(BATCH_NUMBERS.pack(start_ns, *bases, *widths)))


def collective_series(op: str, group: str, peer: int | None, tag: int | None) -> str:
    """A send meets the receive with its number among those of one pair and tag. `peer` is a rank of the group."""
    return f"{op} {group} {'any' if peer is None else peer} {tag}" if op in ("send", "recv") else f"group {group}"
