"""The changes between two runs, as a page."""

from __future__ import annotations

import os
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby, zip_longest

from graphtrace._output import open_output
from graphtrace._text import count
from graphtrace.analyze.diff.changes import Call, Diff
from graphtrace.masking import Secrets, secrets_of
from graphtrace.model import Trace
from graphtrace.report.html.pages import render_page
from graphtrace.report.run_identity import short_names, started, trace_path
from graphtrace.report.terminal_diff import scope, time_cells, verdict

_MOST_ROWS = 500


def write_diff_page(
    result: Diff, before: Trace, after: Trace, path: str | os.PathLike[str], secrets: Secrets | None = None
) -> None:
    secrets = secrets or secrets_of(before, after)
    steps = [[(call, len(list(run))) for call, run in groupby(calls)] for calls in result.usual_step]
    plain = result.to_json()
    texts = {
        "runs": [{"path": trace_path(trace), "facts": _facts(trace)} for trace in (before, after)],
        "title": _title(before, after),
        "result": plain | {"compared_ranks": result.compared_ranks},
        "verdict": verdict(result),
        "changes": [
            (data, scope(result, change)) for data, change in zip(plain["changes"], result.changes, strict=True)
        ],
        "step_rows": list(_side_by_side(steps[0][:_MOST_ROWS], steps[1][:_MOST_ROWS])),
        "step_is_cut": max(map(len, steps)) > _MOST_ROWS,
        "times": [(timing.name, time_cells(timing)) for timing in result.times],
    }
    page = render_page("diff.html", styles=["diff.css"], **secrets.mask_strings(texts))
    with open_output(path, [*before.files, *after.files]) as stream:
        stream.write(page.encode(errors="backslashreplace"))


def _title(before: Trace, after: Trace) -> str:
    script = f"{before.script}: " if before.script and before.script == after.script else ""
    return script + " → ".join(short_names(before, after))


def _facts(trace: Trace) -> list[str]:
    facts = [
        trace.script,
        f"run {trace.run} of {trace.run_count}" if trace.run_count > 1 else None,
        started(trace),
        count(len(trace.ranks), "rank"),
        trace.torch_version and f"torch {trace.torch_version}",
    ]
    return [fact for fact in facts if fact]


def _side_by_side(before: list[tuple[Call, int]], after: list[tuple[Call, int]]) -> Iterator[tuple[str, str, bool]]:
    """Rows of what ran before, what ran after, and whether those differ."""
    old, new = ([c.name if times == 1 else f"{c.name} × {times:,}" for c, times in side] for side in (before, after))
    for tag, old_start, old_end, start, end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        for was, now in zip_longest(old[old_start:old_end], new[start:end], fillvalue=""):
            yield was, now, tag != "equal"
