"""The arguments that every command shares, and loading a trace with them."""

import functools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

import click

from graphtrace._cores import forks_allowed
from graphtrace._text import count, printable
from graphtrace.model import Trace, TraceError
from graphtrace.model.profile import SEE_CPP_KERNELS

_MOST_WARNINGS = 20
_PATIENCE_S = 0.5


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
        with forks_allowed():
            return command(load(paths, run, strict, dask), **options)

    return click.argument("paths", metavar="PATH...", nargs=-1, required=True)(reading_options(with_trace))


def load(paths: Sequence[str], run: int | None, strict: bool, dask: str | None) -> Trace:
    from graphtrace.read.cluster import dask_executor
    from graphtrace.read.load import load_sparingly

    with dask_executor(dask) if dask else nullcontext() as executor, _progress_bar() as progress:
        trace = load_sparingly(paths, run, executor, progress)
    if trace.run_count > 1 and run is None:
        note(f"found {trace.run_count} runs and took the latest; --run 1 takes the oldest")
    if borrowed := [use.file for use in trace.profiles if not use.is_per_execution]:
        which = borrowed[0] if len(borrowed) == 1 else count(len(borrowed), "profile")
        note(f"{which}: joined by key and not by time, so each execution has the times of its graph's median call")
    if any(use.lacks_cpp_kernels for use in trace.profiles):
        note(f"kernel times leave out C++ kernels; {SEE_CPP_KERNELS}")
    for problem in trace.problems[:_MOST_WARNINGS]:
        note(f"warning: {problem}")
    if len(trace.problems) > _MOST_WARNINGS:
        note(f"warning: {count(len(trace.problems) - _MOST_WARNINGS, 'more problem')}; the report lists them all")
    if strict and trace.problems:
        raise TraceError(f"{count(len(trace.problems), 'reading problem')}; drop --strict to use what is intact")
    return trace


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Appears on a terminal, once reading has taken a while."""
    started = time.monotonic()
    bars: list[Any] = []

    def show(done: int, total: int) -> None:
        if not bars and sys.stderr.isatty() and done < total and time.monotonic() - started > _PATIENCE_S:
            from rich.console import Console
            from rich.progress import DownloadColumn, Progress

            columns = (*Progress.get_default_columns(), DownloadColumn())
            bars.append(stack.enter_context(Progress(*columns, console=Console(stderr=True), transient=True)))
            bars[0].add_task("Reading")
        for bar in bars:
            bar.update(bar.task_ids[0], completed=done, total=total)

    with ExitStack() as stack:
        yield show
