"""graphtrace order"""

import click

from graphtrace.cli.loading import takes_trace
from graphtrace.model import Trace


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print every execution, as JSON.")
@takes_trace
def order(trace: Trace, as_json: bool) -> None:
    """Print which graph ran when on each rank, repeats folded."""
    if as_json:
        from graphtrace.report.export.rows import order_json

        for piece in order_json(trace):
            click.echo(piece, nl=False)
    else:
        from graphtrace.report.order_text import order_lines

        for line in order_lines(trace):
            click.echo(line)
