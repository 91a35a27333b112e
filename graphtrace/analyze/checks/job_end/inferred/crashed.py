"""`crashed`: an exception ended a rank. If a graph threw it, the kind is `raised`."""

from __future__ import annotations

from dataclasses import replace

from graphtrace.analyze.causes import UncaughtException
from graphtrace.analyze.check_results import Linked
from graphtrace.analyze.checks.job_end.inferred.last_places import LastPlace
from graphtrace.analyze.checks.job_end.inferred.verdict import JobEnd
from graphtrace.analyze.checks.job_end.inferred.wording import end_finding, groups_waited_on, who, who_ended_where
from graphtrace.analyze.wording import listing

_FIX = "The traceback is in that rank's stderr."


def crashed(end: JobEnd, places: list[LastPlace]) -> Linked:
    first, errors = places[0], listing(sorted({place.error or "" for place in places}), "or")
    lost_peer = first.in_collective or (first.error == "RuntimeError" and not (first.raised or first.on_device))
    gone = end.left_early() if lost_peer else []
    text = who_ended_where(end, places, f"raised {errors}") + (f", when {who(gone)} had already exited" if gone else "")
    finding = end_finding(end, "raised" if first.raised else "crashed", "error", text, places, first.step, _FIX)
    reasons = [UncaughtException(place.rank.number) for place in places]
    return Linked(
        replace(finding, ranks=[place.rank.number for place in gone]) if gone else finding,
        follows_from=[*reasons, *(groups_waited_on(end) if first.in_collective else ())],
    )
