"""What could be told about the job's end."""

from __future__ import annotations

from graphtrace._text import ranks
from graphtrace.analyze.check_results import Checked, NotChecked, Results, Topic
from graphtrace.analyze.wording import listing

_UNTOLD_DEATH = "deaths: on GPUs, a rank that dies just before the job ends looks like one that was ended"


def coverage(numbers: list[int], doubt: str | None, *, sees_deaths: bool = True) -> Results:
    if doubt:
        yield NotChecked(Topic.JOB_END, f"hangs: {doubt}")
    if not sees_deaths:
        yield NotChecked(Topic.JOB_END, _UNTOLD_DEATH)
    if numbers:
        checked = [*["hangs"] * (not doubt), *["deaths"] * sees_deaths, "exceptions"]
        yield Checked(Topic.JOB_END, f"{listing(checked)} on {ranks(numbers)}")
