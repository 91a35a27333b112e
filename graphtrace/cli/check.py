"""`graphtrace check`."""

import json

import click

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.analyze.finding import SEVERITIES
from graphtrace.cli.loading import takes_trace
from graphtrace.cli.options import keep_secrets_option
from graphtrace.masking import secrets_of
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
@keep_secrets_option
def check(trace: Trace, as_json: bool, fail_on: str, keep_secrets: bool) -> int:
    """Say what went wrong: hangs, ranks that differ, stragglers, recompiles and graph breaks."""
    analysis = Analysis(trace)
    diagnosis = diagnose_analysis(analysis)
    secrets = secrets_of(trace, enabled=not keep_secrets)
    if as_json:
        click.echo(json.dumps(secrets.mask_strings(diagnosis.to_json()), indent=2))
    else:
        click.echo(secrets.mask_text(format_check(analysis, diagnosis)))
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    return int(any(finding.severity in failing for finding in diagnosis.findings))
