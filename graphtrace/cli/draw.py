"""graphtrace draw"""

from contextlib import closing

import click

from graphtrace._text import printable
from graphtrace.analyze.graphs.distinct import distinct_graphs
from graphtrace.cli.loading import note, takes_trace
from graphtrace.cli.options import keep_secrets_option, timeout_option
from graphtrace.draw.files import LAYOUT_LIMIT_S, Options, write_pictures
from graphtrace.draw.views import VIEWS
from graphtrace.masking import secrets_of
from graphtrace.model import Trace, TraceError


@click.command()
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder for the pictures.")
@click.option("--view", "views", type=click.Choice(list(VIEWS)), multiple=True, help="Only this view.")
@click.option("--filter", "pattern", metavar="TEXT", help="Only graphs with this in their name, or this compile id.")
@click.option("--format", "format_", type=click.Choice(["svg", "dot"]), default="svg", show_default=True)
@click.option("--unfold", is_flag=True, help="Draw every layer of a repeated run, not one with a count.")
@timeout_option(LAYOUT_LIMIT_S, "Time limit for laying out each picture.")
@keep_secrets_option
@takes_trace
def draw(
    trace: Trace,
    output: str,
    views: tuple[str, ...],
    pattern: str | None,
    format_: str,
    unfold: bool,
    timeout: float,
    keep_secrets: bool,
) -> None:
    """Draw each graph's kernels and fusions.

    Writes {model}_{graph_type}_{view}.svg for each distinct graph, and prints the paths. Exits with 2 if none.
    """
    graphs = distinct_graphs(trace, pattern)
    if not graphs:
        raise TraceError("nothing to draw: Inductor compiled no graph in this run")
    secrets = secrets_of(trace, enabled=not keep_secrets)
    options = Options(output, list(dict.fromkeys(views or VIEWS)), format_, not unfold, trace.files, timeout)
    written = 0
    with closing(write_pictures(graphs, options, secrets, note)) as paths:
        for path in paths:
            click.echo(printable(str(path)))
            written += 1
    if not written:
        raise TraceError("nothing was drawn; the lines above say why")
