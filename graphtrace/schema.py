"""The record format, shared by the recorder and the reader. docs/record-format.md describes it."""

from typing import Any, TypedDict

FORMAT_VERSION = 1

# Top-level keys of payload-less records in PyTorch's log. Every body has "process", a ProcessRecord's id.
PROCESS = "graphtrace_process"
GRAPH = "graphtrace_graph"
FUSION = "graphtrace_fusion"
LABEL = "graphtrace_label"
NOTICE = "graphtrace_notice"
ALIVE = "graphtrace_alive"
END = "graphtrace_end"
# An artifact's name for single executions, and a top-level key for batches.
EXECUTION = "inductor_graph_execution"
PYTORCH_ORDER = "graph_execution"

OUTCOMES = ("open", "returned", "raised", "unknown")
OPEN, RETURNED, RAISED, UNKNOWN = range(4)

JOURNAL_MAGIC = b"graphtrace-ring\0"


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
    # Under a launcher: a hash that is equal on all hosts of one job, the launcher's own id on this host,
    # and how often it has restarted its workers. Two jobs can have one hash.
    job: str | None
    launcher: str | None
    restart: int
    # Times elsewhere are monotonic: wall clock = time + wall_ns - monotonic_ns.
    wall_ns: int
    monotonic_ns: int


class GraphRecord(TypedDict):
    """One Inductor graph. A fork child repeats, under its own id, those that it runs."""

    process: str
    graph: str  # "graph_<n>"
    compile_id: str | None  # "0/1" or "!0/2/0"
    attempt: int | None
    kind: str  # "forward", "backward" or "inference"
    cache_key: str | None
    code_md5: str | None
    post_grad_md5: str | None
    devices: list[str]  # device types, such as "cuda"
    time_ns: int
    # For a graph that a fork child inherited: the process that compiled it, and its name there.
    origin: list[str] | None


class FusionRecord(TypedDict):
    process: str
    graph: str
    groups: list[dict[str, Any]]


class LabelRecord(TypedDict):
    """The text of a mark, which the journal knows by number."""

    process: str
    label: int
    text: str


class NoticeRecord(TypedDict):
    """Something that limits the recording. `cause` is a slug."""

    process: str
    cause: str
    message: str


class AliveRecord(TypedDict):
    """The process still lived at this time; also the body of END."""

    process: str
    time_ns: int
