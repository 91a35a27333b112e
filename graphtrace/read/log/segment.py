"""What reading one file gives. It is compact and picklable, since it may come from another machine."""

from dataclasses import dataclass, field
from typing import Any

from graphtrace.model import CompileId, Dump, Problem
from graphtrace.read.events.entries import Entries
from graphtrace.read.events.journal import Journal
from graphtrace.read.files.stored_text import StoredText
from graphtrace.read.profiles.events import Profile

# Not a record of its own: the compile event with which a lazy backward compile begins.
BACKWARD_START = "backward compile begins"
# The cause of the notice with which a process begins a new log, because the one that it had is gone.
LOG_REMOVED = "log-removed"


@dataclass(slots=True)
class Item:
    """A record, without its bulk."""

    name: str  # the record's key, or an artifact's name
    compile_id: CompileId | None
    line: int
    time_ns: int | None = None
    body: dict[str, Any] = field(default_factory=dict)
    dump: Dump | None = None
    logged_md5: str | None = None
    subgraph: str | None = None
    head: bytes = b""  # how the dump begins


@dataclass
class Segment:
    """What one process wrote to one file."""

    file: str
    pid: int
    first_record: bytes  # tells copies of a log from other logs
    rank: int | None = None
    rank_line: int | None = None
    process: dict[str, Any] | None = None  # schema.ProcessRecord
    record_count: int = 0
    start_ns: int | None = None
    end_ns: int | None = None
    strings: dict[int, str] = field(default_factory=dict)
    items: list[Item] = field(default_factory=list)
    entries: Entries | None = None
    samples: Entries | None = None
    compile_events: StoredText | None = None
    replaces_a_log: bool = False  # see LOG_REMOVED
    # Set if it was put together from tlparse's files: what is wrong with those, which matters only if it is used.
    rebuilt_with: list[Problem] | None = None

    @property
    def process_id(self) -> str | None:
        return self.process["process"] if self.process else None

    @property
    def has_own_strings(self) -> bool:
        """A process numbers its file names from 0, once."""
        return 0 in self.strings


@dataclass
class FileContent:
    segments: list[Segment] = field(default_factory=list)
    journals: list[tuple[str, Journal]] = field(default_factory=list)  # with the file's name
    profiles: list[Profile] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # For a file that holds no trace but is a known mistake: what it is and what to do.
    explanation: str | None = None
    may_hold_trace: bool = False  # also if it is damaged, or is named as a part of a trace and still empty
