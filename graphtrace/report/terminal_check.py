"""Findings and steps in the terminal. Lines are not wrapped, so that grep finds a whole verdict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import click
import numpy as np
from numpy.typing import NDArray

from graphtrace._text import count, duration, printable, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.finding import Diagnosis, Finding
from graphtrace.analyze.steps.table import LOST, Steps
from graphtrace.analyze.wording import chain, graph_name, steps_phrase
from graphtrace.model import Rank

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
_MOST_DETAILS = 8
_MOST_GROUPS = 3
_MOST_PATTERNS = 4


def format_check(analysis: Analysis, diagnosis: Diagnosis) -> str:
    blocks = [[heading(_title(analysis))], *_findings(diagnosis)]
    if analysis.incomplete:
        blocks.append([_incomplete(analysis, diagnosis)])
    elif not diagnosis.findings:
        blocks.append(["No findings in what was checked."])
    without_graphs = [number for number, steps in analysis.steps.items() if len(steps) and not steps.rank.executions]
    groups = [*analysis.order_groups, without_graphs] if without_graphs else analysis.order_groups
    for group in groups[:_MOST_GROUPS]:
        title = "Steps" if len(groups) == 1 else f"Steps of {ranks(group)}"
        blocks.append(section(title, list(_steps(analysis, analysis.steps[group[0]].rank))))
    blocks += [section("Checked", diagnosis.checked), section("Not checked", diagnosis.not_checked)]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def heading(text: str) -> str:
    return click.style(printable(text), bold=True)


def section(title: str, lines: list[str]) -> list[str]:
    return [heading(title), *(f"  {printable(line)}" for line in lines)] if lines else []


def _title(analysis: Analysis) -> str:
    trace = analysis.trace
    parts = [
        trace.script,
        count(len(trace.ranks), "rank"),
        str(analysis.step_count or ""),
        duration(trace.duration_ns) if trace.duration_ns else None,
        trace.torch_version and f"torch {trace.torch_version}",
    ]
    return " · ".join(filter(None, parts))


def _incomplete(analysis: Analysis, diagnosis: Diagnosis) -> str:
    label = click.style("The trace is not whole:", fg="yellow", bold=True)
    rest = "" if diagnosis.findings else " The rest shows nothing wrong."
    return f"{label} part of the run is missing on {ranks(analysis.incomplete)}, and was not checked.{rest}"


def _findings(diagnosis: Diagnosis) -> Iterator[list[str]]:
    """One block for each finding without a cause. Its effects stand under it."""
    effects = defaultdict(list)
    for index, cause in enumerate(diagnosis.cause_indexes()):
        effects[cause].append(index)

    def block(index: int) -> list[str]:
        below = (line for effect in effects[index] for line in block(effect))
        return [*_finding(diagnosis.findings[index]), *(f"  {line}" for line in below)]

    def most_important(index: int) -> int:
        return min([index, *map(most_important, effects[index])])

    return map(block, sorted(effects[None], key=most_important))


def _finding(finding: Finding) -> list[str]:
    if finding.cause:
        label = click.style(f"Effect [{finding.kind}]", bold=True)
    else:
        label = click.style(f"{finding.severity} [{finding.kind}]", fg=_COLOURS[finding.severity], bold=True)
    details = finding.details[:_MOST_DETAILS]
    if len(finding.details) > _MOST_DETAILS:
        details.append(f"and {len(finding.details) - _MOST_DETAILS} more, in --json")
    lines = [f"{label} {printable(finding.message)}", *(click.style(f"  {printable(d)}", dim=True) for d in details)]
    return [*lines, f"  Fix: {printable(finding.fix)}"] if finding.fix else lines


def _steps(analysis: Analysis, rank: Rank) -> Iterator[str]:
    steps = analysis.steps[rank.number]
    if steps.warm_up and len(steps):
        yield f"warm-up: {_calls(rank, 0, steps.warm_up)}"
    patterns = int(steps.pattern.max(initial=-1)) + 1
    for pattern in range(min(patterns, _MOST_PATTERNS)):
        numbers = np.flatnonzero(steps.pattern == pattern)
        label = steps_phrase(numbers.tolist()) if pattern else f"usual, {len(numbers):,} of {len(steps):,}"
        yield f"{label}: {_calls(rank, int(steps.first[numbers[0]]), int(steps.end[numbers[0]]))}"
    if patterns > _MOST_PATTERNS:
        yield f"and {count(patterns - _MOST_PATTERNS, 'more kind')} of step"
    if (lost := np.flatnonzero(steps.pattern == LOST)).size:
        yield f"{steps_phrase(lost.tolist())}: not recorded whole"
    if steps.timed:
        every = steps.pattern != LOST
        plain = every & ~analysis.disturbed_steps[: len(steps)]
        yield from _shares(f"time on rank {rank.number}", steps, every)
        if (plain != every).any():
            yield from _shares("away from compiles", steps, plain)


def _shares(label: str, steps: Steps, chosen: NDArray[np.bool_]) -> Iterator[str]:
    if total := int(steps.duration_ns[chosen].sum()):
        parts = (("in graphs", steps.graph_ns), ("between graphs", steps.between_ns), ("compiling", steps.compile_ns))
        shares = ", ".join(f"{spent / total:.0%} {name}" for name, column in parts if (spent := column[chosen].sum()))
        median = duration(float(np.median(steps.duration_ns[chosen])))
        yield f"{label}: {duration(total)} in {count(int(chosen.sum()), 'step')}, median {median}; {shares}"


def _calls(rank: Rank, first: int, end: int) -> str:
    executions = rank.executions
    names = [graph_name(graph) for graph in executions.graphs]
    return chain(names[index] for index in executions.graph_index[first:end].tolist())
