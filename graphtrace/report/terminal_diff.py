"""The changes between two runs, in the terminal."""

from __future__ import annotations

import click

from graphtrace._text import count, duration, printable, ranks
from graphtrace.analyze.diff.changes import Change, Diff, Timing
from graphtrace.analyze.wording import listing
from graphtrace.report.terminal_check import heading, section
from graphtrace.report.terminal_table import table_lines

_MOST_ITEMS = 8


def verdict(result: Diff) -> str:
    if result.differs:
        text = f"The structure differs: {count(sum(change.structural for change in result.changes), 'change')}."
        worse = sum(change.regression for change in result.changes)
        text += f" {count(worse, 'regression')}." if worse else " No regression."
    elif result.not_compared:
        text = "No change of structure in what could be compared."
    else:
        text = "The structure is the same."
    endings = (change.message for change in result.changes if change.kind in ("new-error", "lost-error", "ending"))
    return " ".join([text, *endings])


def scope(result: Diff, change: Change) -> str:
    """The ranks that a change applies to; empty if to all."""
    return ranks(change.ranks) if change.ranks and set(change.ranks) != set(result.compared_ranks) else ""


def time_cells(timing: Timing) -> tuple[str, str, str]:
    before, after = ("-" if ns is None else duration(ns) for ns in (timing.before_ns, timing.after_ns))
    return before, after, "" if timing.ratio is None else f"{timing.ratio - 1:+,.0%}"


def format_diff(result: Diff) -> str:
    blocks = [
        [heading(verdict(result))],
        [line for change in result.changes for line in _change(result, change)],
        section("Unchanged", [", ".join(result.unchanged)] if result.unchanged else []),
        section(f"Times on rank {result.compared_ranks[0]}", _time_table(result.times)) if result.times else [],
        section("Not compared", result.not_compared),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _time_table(times: list[Timing]) -> list[str]:
    rows = [(timing.name, *time_cells(timing)) for timing in times]
    titles = ("", "before", "after", "change")
    return table_lines({title: [row[n] for row in rows] for n, title in enumerate(titles)}, left=[""])


def _change(result: Diff, change: Change) -> list[str]:
    colour = "red" if change.regression else "yellow" if change.structural else "blue"
    label = click.style(f"[{change.kind}]", fg=colour, bold=True)
    where = f" ({ranks_text})" if (ranks_text := scope(result, change)) else ""
    lines = [f"{label} {printable(change.message)}{where}{' (regression)' * change.regression}"]
    for sign, colour, items in (("-", "red", change.removed), ("+", "green", change.added)):
        shown = [listing(items, most=_MOST_ITEMS)] if items and change.kind == "changed-graph" else items[:_MOST_ITEMS]
        lines += [click.style(f"  {sign} {printable(item)}", fg=colour) for item in shown]
    return lines
