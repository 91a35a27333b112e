"""graphtrace render"""

import logging
import re
from pathlib import Path

import click

from graphtrace.cli.loading import note, takes_trace
from graphtrace.cli.options import keep_secrets_option
from graphtrace.model import Trace
from graphtrace.report import html

_MOST_RANKS = 1_000_000


class _WarningNotes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(f"warning: {record.getMessage()}")


logging.getLogger(html.__name__).addHandler(_WarningNotes())


def _parse_ranks(_context: click.Context, _option: click.Parameter, text: str | None) -> set[int] | None:
    if text is None:
        return None
    numbers: set[int] = set()
    for part in text.replace(" ", "").split(","):
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise click.BadParameter(f"{text!r} is not a list of ranks such as 0,4-7.")
        numbers.update(range(int(match[1]), min(int(match[2] or match[1]), _MOST_RANKS) + 1))
    return numbers


def _parse_steps(_context: click.Context, _option: click.Parameter, text: str | None) -> slice | None:
    if text is None:
        return None
    if re.fullmatch(r"\d{1,18}", text):
        return slice(int(text), int(text) + 1)
    if not (match := re.fullmatch(r"(-?\d{1,18})?:(-?\d{1,18})?", text)):
        raise click.BadParameter(f"{text!r} is not a range of steps such as 100:200.")
    return slice(*(bound and int(bound) for bound in match.groups()))


@click.command()
@click.option("-o", "--output", default="report.html", show_default=True, metavar="FILE", help="Where to write it.")
@click.option("--open", "show", is_flag=True, help="Open it in the browser.")
@click.option("--no-dumps", is_flag=True, help="Leave out all model code, for sharing.")
@click.option("--no-pictures", is_flag=True, help="Do not draw kernels and fusions.")
@click.option("--ranks", callback=_parse_ranks, metavar="LIST", help="Only these ranks, such as 0,4-7.")
@click.option("--steps", callback=_parse_steps, metavar="A:B", help="Only steps A to B-1; -10: is the last ten.")
@click.option("--bench", multiple=True, metavar="FILE", help="Show the results of `bench -o FILE`. Can be repeated.")
@keep_secrets_option
@takes_trace
def render(
    trace: Trace,
    output: str,
    show: bool,
    no_dumps: bool,
    no_pictures: bool,
    ranks: set[int] | None,
    steps: slice | None,
    bench: tuple[str, ...],
    keep_secrets: bool,
) -> None:
    """Write the report: one HTML file that works offline."""
    html.render(
        trace,
        output,
        dumps=not no_dumps,
        pictures=not no_pictures,
        ranks=ranks,
        steps=steps,
        bench=bench,
        mask_secrets=not keep_secrets,
    )
    note(f"wrote {output}")
    if show:
        import webbrowser

        if not webbrowser.open(Path(output).resolve().as_uri()):
            note("found no browser; open the file by hand")
