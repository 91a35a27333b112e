"""graphtrace export"""

from importlib import import_module

import click

from graphtrace._output import open_output
from graphtrace.cli.loading import note, takes_trace
from graphtrace.model import Trace

_WRITERS = {
    "perfetto": ("perfetto", "perfetto_json"),
    "csv": ("rows", "csv_text"),
    "jsonl": ("rows", "json_lines"),
    "records": ("records", "record_lines"),
}


@click.command()
@click.option("-o", "--output", required=True, metavar="FILE", help="The file to write.")
@click.option(
    "--format",
    "form",
    type=click.Choice(list(_WRITERS)),
    help="By default csv or jsonl if FILE ends so, else perfetto.",
)
@takes_trace
def export(trace: Trace, output: str, form: str | None) -> None:
    """Write the timeline for other tools.

    \b
    perfetto    executions, steps, compile phases, marks and findings, for ui.perfetto.dev
    csv, jsonl  one row an execution
    records     every record of the log as a JSON line
    """
    form = form or next((name for name in ("csv", "jsonl") if output.lower().endswith(f".{name}")), "perfetto")
    module, writer = _WRITERS[form]
    with open_output(output, trace.files) as file:
        file.writelines(getattr(import_module(f"graphtrace.report.export.{module}"), writer)(trace))
    ranks = trace.ranks.values()
    if form != "records" and not any(rank.order_source for rank in ranks):
        note("these logs have no execution order; install graphtrace where the job runs, and record again")
    elif form == "perfetto" and any(rank.executions and not rank.executions.timed for rank in ranks):
        note("executions that have no times were left out; --format csv lists them")
    note(f"wrote {output}")
