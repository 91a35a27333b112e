"""Progress of a benchmark on stderr: a bar on a terminal, else a line for each row."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from graphtrace._text import printable


@contextmanager
def progress(names: Sequence[str]) -> Iterator[Callable[[int, str], None]]:
    """Gives a function to call with the position of the row at hand and its stage."""
    if not sys.stderr.isatty():
        announced: set[int] = set()

        def announce(position: int, stage: str) -> None:
            if position not in announced:
                announced.add(position)
                print(f"graphtrace: {position + 1}/{len(names)} {printable(names[position])}", file=sys.stderr)

        yield announce
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    # Few redraws, since they compete with what is being timed.
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
        task = bar.add_task("starting torch", total=len(names))
        yield lambda position, stage: bar.update(
            task, completed=position, description=printable(f"{stage}: {names[position]}")[:60]
        )
