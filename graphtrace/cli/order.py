"""graphtrace order"""

import click

from graphtrace.cli.loading import takes_trace
from graphtrace.cli.options import events_option, keep_secrets_option
from graphtrace.masking import secrets_of
from graphtrace.model import Trace


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print every execution, as JSON.")
@events_option
@keep_secrets_option
@takes_trace
def order(trace: Trace, as_json: bool, all_events: bool, keep_secrets: bool) -> None:
    """Print which graph ran when on each rank, repeats folded."""
    secrets = secrets_of(trace, enabled=not keep_secrets)
    if as_json:
        from graphtrace.report.export.rows import order_json

        for piece in order_json(trace, secrets, all_events):
            click.echo(piece, nl=False)
    else:
        from graphtrace.report.order_text import order_lines

        for line in order_lines(trace, secrets, all_events):
            click.echo(line)
