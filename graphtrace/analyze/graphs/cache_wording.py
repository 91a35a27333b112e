"""The phrases about caches that `check` and `diff` share."""

from __future__ import annotations

import re
from collections.abc import Sequence

from graphtrace._text import count
from graphtrace.analyze.graphs.cache_keys import KeyDifference
from graphtrace.analyze.wording import graph_phrase, listing
from graphtrace.model import Graph

_BYPASS_FIXES = (
    (
        r"custom pass|_custom_\w*pass",
        "Make the pass a torch._inductor.custom_graph_pass.CustomGraphPass, whose uuid() changes with its code.",
    ),
    (r"(?i)frozen|freezing", "A frozen graph holds the weights. Without freezing, it can be cached."),
)


def bypass_fix(reason: str) -> str | None:
    return next((fix for pattern, fix in _BYPASS_FIXES if re.search(pattern, reason)), None)


def first_and_more(graphs: Sequence[Graph]) -> str:
    return graph_phrase(graphs[0]) + (f" and {count(len(graphs) - 1, 'more graph')}" if len(graphs) > 1 else "")


def subjects(differences: Sequence[KeyDifference]) -> str:
    return listing(list(dict.fromkeys(difference.subject for difference in differences)))
