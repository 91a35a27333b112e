"""graphtrace export"""

from collections.abc import Iterable

import click

from graphtrace._output import open_output
from graphtrace.cli.loading import note, takes_trace
from graphtrace.cli.options import events_option, keep_secrets_option
from graphtrace.masking import Secrets, secrets_of
from graphtrace.model import Trace


@click.command()
@click.option("-o", "--output", required=True, metavar="FILE", help="The file to write.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["perfetto", "csv", "jsonl", "records"]),
    help="By default csv or jsonl if FILE ends so, else perfetto.",
)
@events_option
@keep_secrets_option
@takes_trace
def export(trace: Trace, output: str, form: str | None, all_events: bool, keep_secrets: bool) -> None:
    """Write the timeline for other tools.

    \b
    perfetto    all events, steps, compile phases, stacks and findings, for ui.perfetto.dev
    csv, jsonl  one row an execution; with --events, one row an event
    records     every record of the log as a JSON line
    """
    form = form or next((name for name in ("csv", "jsonl") if output.lower().endswith(f".{name}")), "perfetto")
    with open_output(output, trace.files) as file:
        file.writelines(_pieces(trace, form, secrets_of(trace, enabled=not keep_secrets), all_events))
    ranks = trace.ranks.values()
    if form != "records" and not any(rank.order_source for rank in ranks):
        note("these logs have no execution order; install graphtrace where the job runs, and record again")
    elif form == "perfetto" and any(rank.executions and not rank.executions.timed for rank in ranks):
        note("executions that have no times were left out; --format csv lists them")
    note(f"wrote {output}")


def _pieces(trace: Trace, form: str, secrets: Secrets, all_events: bool) -> Iterable[bytes]:
    if form == "perfetto":
        from graphtrace.report.export.perfetto import perfetto_json

        return perfetto_json(trace, secrets)
    if form == "records":
        from graphtrace.report.export.masked import masked_records
        from graphtrace.report.export.records import record_lines

        return masked_records(record_lines(trace), secrets)
    from graphtrace.report.export.rows import csv_text, json_lines

    return (csv_text if form == "csv" else json_lines)(trace, secrets, all_events)
