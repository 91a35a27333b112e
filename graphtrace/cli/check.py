"""`graphtrace check`."""

import json

import click

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.analyze.finding import SEVERITIES
from graphtrace.cli.loading import takes_trace
from graphtrace.model import Trace
from graphtrace.report.terminal_check import format_check


@click.command(short_help="Say what went wrong.")
@takes_trace
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
@click.option(
    "--fail-on",
    type=click.Choice(SEVERITIES),
    default="error",
    show_default=True,
    help="Exit with 1 if a finding is at least this severe.",
)
def check(trace: Trace, as_json: bool, fail_on: str) -> int:
    """Say what went wrong: hangs, ranks that differ, stragglers, recompiles and graph breaks."""
    analysis = Analysis(trace)
    diagnosis = diagnose_analysis(analysis)
    click.echo(json.dumps(diagnosis.to_json(), indent=2) if as_json else format_check(analysis, diagnosis))
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    return int(any(finding.severity in failing for finding in diagnosis.findings))
