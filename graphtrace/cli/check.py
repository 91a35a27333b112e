"""`graphtrace check`."""

import json
from collections.abc import Set
from dataclasses import replace

import click

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diagnosis import diagnose_analysis
from graphtrace.analyze.evidence.start_up import start_up
from graphtrace.analyze.finding import SEVERITIES, Diagnosis, Finding
from graphtrace.cli.kinds import kinds_option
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
@kinds_option("--only", help="Show and count only findings of this kind. Repeat it, or list kinds with commas.")
@kinds_option("--ignore", help="Neither show nor count findings of this kind.")
@keep_secrets_option
def check(
    trace: Trace, as_json: bool, fail_on: str, only: frozenset[str], ignore: frozenset[str], keep_secrets: bool
) -> int:
    """Say what went wrong: hangs, ranks that differ, stragglers, recompiles and graph breaks."""
    analysis = Analysis(trace)
    whole = diagnose_analysis(analysis)
    kinds = (only or {finding.kind for finding in whole.findings}) - ignore
    diagnosis = _of_kinds(whole, kinds)
    secrets = secrets_of(trace, enabled=not keep_secrets)
    if as_json:
        usual, start = analysis.usual_step_time(), start_up(analysis)
        times = {"usual_step": usual and usual.to_json(), "start_up": start and start.to_json()}
        click.echo(json.dumps(secrets.mask_strings(diagnosis.to_json() | times), indent=2))
    else:
        left_out = [finding for finding in whole.findings if finding.kind not in kinds]
        click.echo(secrets.mask_text(format_check(analysis, diagnosis, left_out)))
    failing = SEVERITIES[: SEVERITIES.index(fail_on) + 1]
    return int(any(finding.severity in failing for finding in diagnosis.findings))


def _of_kinds(diagnosis: Diagnosis, kinds: Set[str]) -> Diagnosis:
    """An effect whose cause is left out goes under that one's cause, or stands alone."""
    copies: dict[int, Finding] = {}

    def kept(finding: Finding | None) -> Finding | None:
        if finding is None or finding.kind not in kinds:
            return finding and kept(finding.cause)
        if id(finding) not in copies:
            copies[id(finding)] = replace(finding, cause=kept(finding.cause))
        return copies[id(finding)]

    chosen = (kept(finding) for finding in diagnosis.findings if finding.kind in kinds)
    return replace(diagnosis, findings=list(filter(None, chosen)))
