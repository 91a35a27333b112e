"""Findings and steps in the terminal. Lines are not wrapped, so that grep finds a whole verdict."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

import click

from graphtrace._text import count, duration, printable, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.evidence.start_up import StartUp, start_up
from graphtrace.analyze.finding import Diagnosis, Finding, fix_beyond_its_cause
from graphtrace.report.terminal_steps import step_lines, usual_step_lines, usual_step_title

_COLOURS = {"error": "red", "warning": "yellow", "info": "blue"}
_MOST_DETAILS = 8
_MOST_FUNCTIONS = 3
_MOST_GROUPS = 3


def format_check(analysis: Analysis, diagnosis: Diagnosis, left_out: Sequence[Finding] = ()) -> str:
    """`left_out` are the findings that the user's choice of kinds took out of `diagnosis`."""
    blocks = [[heading(_title(analysis))], *_findings(diagnosis)]
    if left_out:
        kinds = ", ".join(dict.fromkeys(finding.kind for finding in left_out))
        blocks.append([f"Left out as asked: {count(len(left_out), 'finding')} ({kinds})."])
    if analysis.incomplete:
        blocks.append([_incomplete(analysis, bool(diagnosis.findings or left_out))])
    elif not diagnosis.findings and not left_out:
        blocks.append(["No findings in what was checked."])
    if usual := analysis.usual_step_time():
        blocks.append(section(usual_step_title(usual, len(analysis.steps) > 1), usual_step_lines(usual)))
    if (start := start_up(analysis)) and all(finding.kind != "slow-compile" for finding in diagnosis.findings):
        blocks.append(_start_up(start, len(analysis.steps) > 1))
    without_graphs = [number for number, steps in analysis.steps.items() if len(steps) and not steps.rank.executions]
    groups = [*analysis.order_groups, without_graphs] if without_graphs else analysis.order_groups
    for group in groups[:_MOST_GROUPS]:
        title = "Steps" if len(groups) == 1 else f"Steps of {ranks(group)}"
        blocks.append(section(title, list(step_lines(analysis.steps[group[0]]))))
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


def _start_up(start: StartUp, names_rank: bool) -> list[str]:
    lines = list(map(str, start.functions[:_MOST_FUNCTIONS]))
    if rest := start.functions[_MOST_FUNCTIONS:]:
        lines.append(f"{count(len(rest), 'more function')}: {duration(sum(function.ns for function in rest))}")
    where = f" on rank {start.rank.number}" if names_rank else ""
    return section(f"First compiles{where}: {duration(start.ns)}", lines)


def _incomplete(analysis: Analysis, has_findings: bool) -> str:
    label = click.style("The trace is not whole:", fg="yellow", bold=True)
    rest = "" if has_findings else " The rest shows nothing wrong."
    return f"{label} part of the run is missing on {ranks(analysis.incomplete)}, and was not checked.{rest}"


def _findings(diagnosis: Diagnosis) -> Iterator[list[str]]:
    """One block for each finding without a cause. Its effects stand under it."""
    effects = defaultdict(list)
    for index, cause in enumerate(diagnosis.cause_indexes()):
        effects[cause].append(index)

    def block(index: int) -> list[str]:
        below = (line for effect in effects[index] for line in block(effect))
        return [*finding_lines(diagnosis.findings[index]), *(f"  {line}" for line in below)]

    def most_important(index: int) -> int:
        return min([index, *map(most_important, effects[index])])

    return map(block, sorted(effects[None], key=most_important))


def finding_lines(finding: Finding) -> list[str]:
    if finding.cause:
        label = click.style(f"Effect [{finding.kind}]", bold=True)
    else:
        label = click.style(f"{finding.severity} [{finding.kind}]", fg=_COLOURS[finding.severity], bold=True)
    details = finding.details[:_MOST_DETAILS]
    if len(finding.details) > _MOST_DETAILS:
        details.append(f"and {len(finding.details) - _MOST_DETAILS} more, in --json")
    lines = [f"{label} {printable(finding.message)}", *(click.style(f"  {printable(d)}", dim=True) for d in details)]
    fix = fix_beyond_its_cause(finding)
    return [*lines, f"  Fix: {printable(fix)}"] if fix else lines
