"""Why graphs of the run after were not found in the compile cache."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from graphtrace.analyze.diff.changes import Change
from graphtrace.analyze.diff.functions import Pair, match
from graphtrace.analyze.graphs.cache_keys import KeyDifference, cache_switch, graph_lookup, key_differences
from graphtrace.analyze.graphs.cache_wording import bypass_fix, first_and_more, subjects
from graphtrace.analyze.quoting import shorten
from graphtrace.analyze.wording import with_reason
from graphtrace.model import Graph

_MOST_LINES = 40
_OWN_CHANGES = "missed the cache because they or their inputs changed, the first as follows"


class _Cause(NamedTuple):
    group: Hashable  # graphs with one cause are told together
    text: str
    differences: list[KeyDifference]


def compare_caches(pairs: list[Pair]) -> Iterator[Change]:
    groups: dict[Hashable, list[tuple[Graph, _Cause]]] = defaultdict(list)
    for before, after in (graphs for pair in pairs for graphs in _counterparts(pair)):
        if after.cache != "hit" and (cause := _cause(before, after)):
            groups[cause.group].append((after, cause))
    for group in groups.values():
        graphs, (_, cause) = [graph for graph, _ in group], group[0]
        removed, added = ([each[side] for each in cause.differences[:_MOST_LINES]] for side in (1, 2))
        text = cause.text if all(other.text == cause.text for _, other in group) else _OWN_CHANGES
        yield Change("cache-miss", f"{first_and_more(graphs)} {text}.", graphs[0].function, removed, added)


def _counterparts(pair: Pair) -> list[tuple[Graph, Graph]]:
    keys = [lambda graph: (graph.kind, graph.fingerprint), lambda graph: graph.kind]
    return match(pair.before.graphs, pair.after.graphs, keys)[0]


def _cause(before: Graph, after: Graph) -> _Cause | None:
    if before.cache and (switch := cache_switch(after.compile)):
        return _Cause(switch, f"did not use the cache, since {switch}", [])
    if (now := graph_lookup(after)) is None:
        return None
    if now.state == "bypass":
        reason = shorten(now.bypass_reason or "")
        advice = f". {fix.rstrip('.')}" if (fix := bypass_fix(reason)) else ""
        return _Cause(reason, with_reason("bypassed the cache", reason) + advice, [])
    was = graph_lookup(before)
    if was is None or not now.key:
        return None
    if was.state == "bypass":
        return _Cause("bypassed", "missed the cache, which the run before had bypassed", [])
    if differences := key_differences(was, now):
        # Graphs have inputs of their own, but a setting is the process's.
        settings = tuple(each for each in differences if each.is_setting)
        text = f"missed the cache because the key differs in {subjects(differences)}"
        return _Cause((settings, text) if settings else None, text, differences)
    if was.key != now.key:
        return _Cause("unlogged", "missed the cache under another key; the log does not show which part differs", [])
    if now.failed_guard is not None and was.failed_guard != now.failed_guard:
        text = with_reason("missed the cache, whose entry is for other sizes", shorten(now.failed_guard))
        return _Cause(text, text, [])
    if not _came_earlier(before, after):
        return None
    text = "missed the cache under the same key as before, so the runs did not share a cache folder, or it was emptied"
    return _Cause(text, text, [])


def _came_earlier(before: Graph, after: Graph) -> bool:
    if not (before.compile and after.compile and before.compile.start_ns and after.compile.start_ns):
        return False
    ends = (span.start_ns + (span.duration_ns or 0) for span in before.compile.spans)
    return max(ends, default=before.compile.start_ns) < after.compile.start_ns
