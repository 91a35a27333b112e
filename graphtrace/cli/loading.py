"""The arguments that every command shares, and loading a trace with them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import click

from graphtrace._text import count, printable
from graphtrace.model import Trace, TraceError

_MOST_WARNINGS = 20


def note(message: str) -> None:
    """Progress and warnings go to stderr."""
    click.echo(f"graphtrace: {printable(message)}", err=True)


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds `run`, `strict` and `dask`, as `load` takes them."""
    for option in (
        click.option("--dask", metavar="ADDRESS", help="Read the files on this Dask cluster, which must see them."),
        click.option("--strict", is_flag=True, help="Treat any reading problem as an error."),
        click.option("--run", type=int, metavar="N", help="Which run: 1 is the oldest, -1 the latest (default)."),
    ):
        command = option(command)
    return command


def takes_trace(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds PATH... and the reading options, and calls `command` with the loaded trace first."""

    @functools.wraps(command)
    def with_trace(paths: tuple[str, ...], run: int | None, strict: bool, dask: str | None, **options: Any) -> Any:
        return command(load(paths, run, strict, dask), **options)

    return click.argument("paths", metavar="PATH...", nargs=-1, required=True)(reading_options(with_trace))


def load(paths: Sequence[str], run: int | None, strict: bool, dask: str | None) -> Trace:
    from graphtrace.read.load import load_trace

    trace = load_trace(paths, run=run)
    if trace.run_count > 1 and run is None:
        note(f"found {trace.run_count} runs and took the latest; --run 1 takes the oldest")
    for problem in trace.problems[:_MOST_WARNINGS]:
        note(f"warning: {problem}")
    if len(trace.problems) > _MOST_WARNINGS:
        note(f"warning: {count(len(trace.problems) - _MOST_WARNINGS, 'more problem')}; the report lists them all")
    if strict and trace.problems:
        raise TraceError(f"{count(len(trace.problems), 'reading problem')}; drop --strict to use what is intact")
    return trace
