"""Sites and process groups from the records that describe them."""

from functools import lru_cache
from typing import Any

import orjson

from graphtrace import schema
from graphtrace.ir.collectives import Collective
from graphtrace.ir.values import short_dtype
from graphtrace.model import Frame, ProcessGroup, Site, UncalledWrapper
from graphtrace.read import limits
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.values import as_dict, as_int, as_list, as_text

# These come from entries of their own kinds, and views of the timeline rely on that.
_RESERVED_KINDS = ("graph", "mark", "step")


def source_line(value: Any) -> Frame | None:
    try:
        return _shared_frame(*value) if type(value) is list else None
    except TypeError:  # a damaged record can hold lists
        return None


@lru_cache(maxsize=1 << 14, typed=True)
def _shared_frame(filename: Any = None, line: Any = None, function: Any = None, *_: Any) -> Frame | None:
    """All ranks stand at the same few lines."""
    return Frame(name, as_int(line), as_text(function)) if (name := as_text(filename)) else None


def source_lines(value: Any) -> tuple[Frame, ...]:
    try:
        return _shared_stack(orjson.dumps(value))
    except TypeError:  # it has a lone surrogate, or a number that is too large
        return tuple(filter(None, map(source_line, as_list(value))))


@lru_cache(maxsize=256)
def _shared_stack(text: bytes) -> tuple[Frame, ...]:
    return tuple(filter(None, map(source_line, as_list(orjson.loads(text)))))


def uncalled_wrappers(log: ProcessLog) -> list[UncalledWrapper]:
    found = []
    for body in (
        as_dict(each) for item in log.named(schema.UNCALLED)[-1:] for each in as_list(item.body.get("wrappers"))
    ):
        time_ns = (as_int(body.get("time_ns")) or 0) + log.clock_offset_ns
        if function := source_line(body.get("function")):
            location = source_line(body.get("location"))
            found.append(UncalledWrapper(function, body.get("is_module") is True, location, time_ns))
    return found


def groups_of(log: ProcessLog, suffix: str) -> dict[str, ProcessGroup]:
    """`suffix` keeps the names of a child process apart from those of its parent."""
    groups = {}
    for body in (item.body for item in log.named(schema.GROUP)):
        if name := as_text(body.get("group")):
            runs = tuple(tuple(map(as_int, as_list(run))) for run in as_list(body.get("members")))
            backend, description = as_text(body.get("backend")), as_text(body.get("description"))
            groups[name] = ProcessGroup(name + suffix, _members(runs), backend, description)
    return groups


def sites_of(log: ProcessLog, groups: dict[str, ProcessGroup], suffix: str) -> dict[int | None, Site]:
    """By number."""
    return {as_int(item.body.get("site")): _site(item.body, groups, suffix) for item in log.named(schema.SITE)}


def _site(body: dict[str, Any], groups: dict[str, ProcessGroup], suffix: str) -> Site:
    kind, series, location = as_text(body.get("kind")), as_text(body.get("series")), source_line(body.get("location"))
    facts = as_dict(body.get("collective"))
    if kind is None or kind in _RESERVED_KINDS or (kind == "collective" and not as_text(facts.get("op"))):
        kind = "unknown"
    return Site(
        kind,
        as_text(body.get("name")) or kind,
        location,
        collective=_collective(facts, location, groups, suffix) if kind == "collective" else None,
        called=as_text(body.get("called")),
        series=series and series + suffix,
    )


def _collective(facts: dict[str, Any], place: Frame | None, groups: dict[str, ProcessGroup], suffix: str) -> Collective:
    group, root, dtype = as_text(facts.get("group")), as_int(facts.get("root")), as_text(facts.get("dtype"))
    members = groups[group].members if group in groups else None
    sizes = facts.get("shape")
    has_shape = isinstance(sizes, list) and None not in map(as_int, sizes)
    return Collective(
        op=as_text(facts.get("op")) or "",
        group=group and group + suffix,
        shape=tuple(as_list(sizes)) if has_shape else None,
        dtype=dtype and short_dtype(dtype),
        waited=True,
        reduce_op=as_text(facts.get("reduction")),
        group_size=None if members is None else len(members),
        filename=place.filename if place else None,
        line=place.line if place else None,
        root=members[root] if members and root is not None and 0 <= root < len(members) else None,
        tensors=as_int(facts.get("tensors")) or 1,
        tag=as_int(facts.get("tag")),
        device=as_text(facts.get("device")),
    )


@lru_cache(maxsize=1024)
def _members(runs: tuple[tuple[int | None, ...], ...]) -> tuple[int, ...] | None:
    """Cached, so that a thousand ranks share one list of their thousand members."""
    members: list[int] = []
    for run in runs:
        first, count, stride = [*run, None, None, None][:3]
        if first is None or not stride or count is None or not 0 < count <= limits.RANK - len(members):
            return None
        members += range(first, first + count * stride, stride)
    return tuple(members) if members and min(members) >= 0 and max(members) < limits.RANK else None
