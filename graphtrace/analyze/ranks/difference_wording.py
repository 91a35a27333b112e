"""A difference in the order, in words."""

from __future__ import annotations

from graphtrace._text import ranks
from graphtrace.analyze.ranks.blame import Side
from graphtrace.analyze.ranks.differences import OrderDifference
from graphtrace.analyze.wording import graphs_phrase, listing


def what_happened(difference: OrderDifference) -> str:
    right, others = difference.sides[0], difference.sides[1:]
    if not difference.blamed:
        return listing([f"{ranks(side.numbers)} ran {_ran(side)}" for side in difference.sides], "but")
    if len(others) > 1:
        parts = [f"{ranks(side.numbers)} {_what_it_did(difference, side)}" for side in others]
        return f"{listing(parts)}, unlike {ranks(right.numbers)}"
    return f"{ranks(difference.odd.numbers)} {_what_it_did(difference, difference.odd)}, unlike {ranks(right.numbers)}"


def _ran(side: Side) -> str:
    return graphs_phrase(side.graphs(), "then") or "nothing"


def _what_it_did(difference: OrderDifference, side: Side) -> str:
    missing, extra = difference.changes(side)
    order = side.members[0].order
    if missing and extra:
        return f"ran {graphs_phrase(extra)} instead of {graphs_phrase(missing)}"
    if side.start == len(order.whole_text) and len(missing) >= len(order.usual_step):
        return f"ended without running {graphs_phrase(missing)}"
    if missing:
        return f"skipped {graphs_phrase(missing)}"
    return f"ran an extra {graphs_phrase(extra)}" if extra else f"changed the order to {_ran(side)}"
