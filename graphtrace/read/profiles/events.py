"""A profile's events as columns. Their arguments, which are most of the file, are not kept."""

import re
from array import array
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphtrace.read import limits
from graphtrace.read.files.unpack import Stream
from graphtrace.read.problems import Problems
from graphtrace.read.profiles.json_stream import EventStream
from graphtrace.read.values import as_dict, as_int, as_text, parse_json

OP, ANNOTATION, RUNTIME_CALL, ON_DEVICE = range(4)
# Each accelerator's library has categories of its own.
_DEVICE_OF_RUNTIME = {
    "cuda_runtime": "cuda",
    "cuda_driver": "cuda",
    "Runtime": "cuda",
    "xpu_runtime": "xpu",
    "xpu_driver": "xpu",
    "mtia_runtime": "mtia",
    "privateuse1_runtime": "privateuseone",
    "privateuse1_driver": "privateuseone",
}
_ROLES = {
    **dict.fromkeys(("cpu_op", "Operator"), OP),
    "user_annotation": ANNOTATION,
    **dict.fromkeys(_DEVICE_OF_RUNTIME, RUNTIME_CALL),
    **dict.fromkeys(("kernel", "gpu_memcpy", "gpu_memset", "Kernel", "Memcpy", "Memset", "mtia_ccp_events"), ON_DEVICE),
}
_LATEST_US = (1 << 62) / 1000 / 2


@dataclass
class Events:
    role: NDArray[np.int64]
    name: NDArray[np.int64]  # into the profile's names
    track: NDArray[np.int64]  # into its tracks
    external_id: NDArray[np.int64]  # of the op, or of the op that caused it; 0 for none
    correlation: NDArray[np.int64]  # the same for a launch and its kernels; 0 for none
    sequence: NDArray[np.int64]  # the same for an autograd function and its backward; -1 for none
    start_ns: NDArray[np.int64]  # since the profile's base time
    end_ns: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.role)

    def take(self, rows: NDArray[Any]) -> "Events":
        return replace(self, **{name: column[rows] for name, column in vars(self).items()})


@dataclass
class Profile:
    file: str
    names: list[str]
    tracks: list[tuple[Any, Any]]  # process and thread or, on a device, its number and the stream
    events: Events
    base_ns: int | None  # None if the file does not say, or is cut before it does
    rank: int | None
    world_size: int | None
    host: str | None
    device_type: str | None  # of the accelerator whose runtime was traced
    is_cut: bool


def read_profile(stream: Stream, problems: Problems) -> Profile | None:
    """None for a Trace Event file that another tool wrote."""
    source, columns = EventStream(stream, problems), _Columns(problems)
    for batch in source:
        columns.add(batch)
    is_kinetos = b'"deviceProperties"' in source.outside
    if not columns.names and not is_kinetos:
        return None
    if not source.is_whole:
        problems.add("truncated", "is a profile that was cut; kept what came before")
    job = as_dict(_value_of("distributedInfo", source.outside))
    base_ns = as_int(_value_of("baseTimeNanoseconds", source.outside))
    return Profile(
        stream.name,
        [as_text(name) or "" for name in columns.names],
        list(columns.tracks),
        columns.events(),
        base_ns if base_ns is not None and base_ns >= 0 else None,
        _rank_number(job.get("rank")),
        _rank_number(job.get("world_size")),
        as_text(_value_of("host_name", source.outside)),
        columns.device_type,
        is_cut=not source.is_whole,
    )


def _value_of(key: str, text: bytes) -> Any:
    """Key by key, since the job can add text of its own there, which nothing checks."""
    found = re.search(rb'"%s"\s*:' % key.encode(), text)
    try:
        return parse_json(text[found.end() :]) if found else None
    except ValueError:
        return None


def _rank_number(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value <= limits.RANK else None


class _Columns:
    def __init__(self, problems: Problems) -> None:
        self.names: dict[Any, int] = {}
        self.tracks: dict[tuple[Any, Any], int] = {}
        self.device_type: str | None = None
        self._numbers, self._times = array("q"), array("d")
        self._problems = problems

    def add(self, batch: list[Any]) -> None:
        """Runs for millions of events, so their types are checked by what they are packed into."""
        names, tracks, roles = self.names, self.tracks, _ROLES
        for event in batch:
            try:
                role = roles.get(event.get("cat"))
                if role is None or event["ph"] != "X":
                    continue
                start, duration, args = event["ts"], event["dur"], event.get("args") or {}
                if not (0 <= start < _LATEST_US and 0 <= duration < _LATEST_US):
                    raise ValueError
                name = names.setdefault(event["name"], len(names))
                track = tracks.setdefault((event["pid"], event["tid"]), len(tracks))
                ids = args.get("External id", 0), args.get("correlation", 0), args.get("Sequence number", -1)
                self._numbers.fromlist([role, name, track, *ids])  # adds all or nothing
            except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
                self._problems.add("bad-record", "has an event without a usable name, time or id; it was left out")
                continue
            self._times.fromlist([start, duration])
            if role == RUNTIME_CALL and not self.device_type:
                self.device_type = _DEVICE_OF_RUNTIME[event["cat"]]

    def events(self) -> Events:
        numbers = np.frombuffer(self._numbers, np.int64).reshape(-1, 6)
        start, duration = np.rint(np.frombuffer(self._times).reshape(-1, 2).T * 1000).astype(np.int64)
        return Events(*numbers.T, start_ns=start, end_ns=start + duration)  # type: ignore[misc]
