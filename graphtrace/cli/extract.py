"""graphtrace extract"""

from pathlib import Path

import click

from graphtrace._text import printable
from graphtrace.cli.loading import note, takes_trace
from graphtrace.cli.options import keep_secrets_option
from graphtrace.model import Trace
from graphtrace.replay.extract import extract_to


@click.command(short_help="Write each graph's dumps and a standalone script.")
@click.option("-o", "--output", required=True, metavar="DIR", type=click.Path(file_okay=False), help="The folder.")
@click.option("--kernels", is_flag=True, help="Add a script for each distinct fusion group.")
@click.option("--filter", "pattern", metavar="PATTERN", help="Only graphs and kernels whose name matches.")
@keep_secrets_option
@takes_trace
def extract(trace: Trace, output: str, kernels: bool, pattern: str | None, keep_secrets: bool) -> None:
    """Write each distinct graph's dumps as plain files, and a script that runs it and needs only torch.

    Extracting needs no torch and runs nothing.
    """
    for path in extract_to(Path(output), trace, pattern, kernels, note, keep_secrets):
        click.echo(printable(str(path)))
