"""Sorting a process's items by the compile that logged them."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from graphtrace import schema
from graphtrace.model import CompileId, Dump, Link
from graphtrace.read.log.segment import Item
from graphtrace.read.values import as_text

_OPENERS = ("dynamo_start", "recompile_reasons", "compilation_metrics")


@dataclass(eq=False)
class CompileItems:
    compile_id: CompileId | None  # None for what was logged outside any compile
    items: list[Item] = field(default_factory=list)
    names: set[str] = field(default_factory=set)

    @property
    def dumps(self) -> list[Dump]:
        return [item.dump for item in self.items if item.dump]

    def named(self, name: str) -> list[Item]:
        return [item for item in self.items if item.name == name] if name in self.names else []


def group_items(items: Iterable[Item]) -> list[CompileItems]:
    """The first group is that of no compile. An id that opens again, as after `_dynamo.reset()`, is a new compile."""
    groups = [CompileItems(None)]
    current: dict[CompileId | None, CompileItems] = {None: groups[0]}
    writers = _CodeWriters()
    for item in items:
        compile_id = parse_compile_id(item.body.get("compile_id")) if item.name == schema.GRAPH else item.compile_id
        group = current.get(compile_id)
        if item.name == schema.GRAPH and compile_id is None:
            # A graph that is registered only at its first call, as after an asynchronous compile, has no compile id.
            group = writers.only_one(item) or group
        elif item.name == schema.GRAPH and group and (item.time_ns or 0) < (group.items[0].time_ns or 0):
            # The record was written late, when `_dynamo.reset()` had given its id to another compile.
            group = writers.latest_before(item, compile_id) or group
        if group is None or (compile_id and item.name in _OPENERS and _is_over(group, item)):
            group = current[compile_id] = CompileItems(compile_id)
            groups.append(group)
        group.items.append(item)
        group.names.add(item.name)
        if item.name == "inductor_output_code" and item.logged_md5:
            writers.add(item, group)
    return groups


class _CodeWriters:
    """The compiles that logged each output code, for a graph's record whose place in the log does not tell its own."""

    def __init__(self) -> None:
        self._all: dict[str | None, set[CompileItems]] = defaultdict(set)
        self._by_id: dict[tuple[str | None, CompileId | None], list[tuple[int, CompileItems]]] = defaultdict(list)

    def add(self, code: Item, group: CompileItems) -> None:
        self._all[code.logged_md5].add(group)
        self._by_id[code.logged_md5, group.compile_id].append((code.time_ns or 0, group))

    def only_one(self, registration: Item) -> CompileItems | None:
        writers = self._all[as_text(registration.body.get("code_md5"))]
        return next(iter(writers)) if len(writers) == 1 else None

    def latest_before(self, registration: Item, compile_id: CompileId | None) -> CompileItems | None:
        logged = self._by_id[as_text(registration.body.get("code_md5")), compile_id]
        before = bisect_right(logged, registration.time_ns or 0, key=lambda entry: entry[0])
        return logged[before - 1][1] if before else None


def _is_over(group: CompileItems, opener: Item) -> bool:
    restarts = opener.name == "dynamo_start" and opener.compile_id and not opener.compile_id.attempt
    return "compilation_metrics" in group.names or bool(restarts and "dynamo_start" in group.names)


def parse_compile_id(text: Any) -> CompileId | None:
    parts = text.partition("_")[0].removeprefix("!").split("/") if isinstance(text, str) else []
    if not parts or not all(part.isdecimal() and len(part) < 18 for part in parts):
        return None
    numbers = list(map(int, parts))
    autograd = numbers.pop(0) if text.startswith("!") else None
    if len(numbers) == 2:
        return CompileId(numbers[0], numbers[1], autograd)
    return CompileId(None, None, autograd) if not numbers else None


def keyed_dumps(dumps: Iterable[Dump]) -> dict[str, Dump]:
    """The plain key goes to the first dump of its kind in the last attempt that has one."""
    dumps = list(dumps)
    plain: dict[str, Dump] = {}
    for dump in dumps:
        if dump.kind not in plain or _preference(dump) > _preference(plain[dump.kind]):
            plain[dump.kind] = dump
    keyed, counts = {}, Counter[str]()
    for dump in dumps:
        key = dump.kind
        while key in keyed or (key in plain and plain[key] is not dump):
            counts[dump.kind] += 1
            key = f"{dump.kind}#{counts[dump.kind] + 1}"
        keyed[key] = dump
    return keyed


def _preference(dump: Dump) -> tuple[int, bool]:
    return dump.attempt, dump.name != "dynamo_guards"  # the tree of guards says more than their old list


def links_of(group: CompileItems) -> list[Link]:
    return [Link(as_text(i.body.get("name")) or "link", as_text(i.body.get("url")) or "") for i in group.named("link")]
