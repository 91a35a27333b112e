"""The report: one HTML file that needs no server and no network."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphtrace.model import Trace


def render(
    trace: Trace,
    path: str | os.PathLike[str],
    *,
    dumps: bool = True,
    pictures: bool = True,
    ranks: Iterable[int] | None = None,
    steps: slice | range | None = None,
    bench: Sequence[str | os.PathLike[str]] | str | os.PathLike[str] = (),
    mask_secrets: bool = True,
) -> None:
    """Writes the report of `trace` to `path`.

    `dumps=False` leaves out all model code, and `pictures=False` the drawings of kernels and fusions. `ranks` and
    `steps` choose a part of the run. `bench` names files that `graphtrace bench -o` wrote.
    """
    from graphtrace._output import checked_target, open_output
    from graphtrace.report.html.report import Options, Report

    results = [os.fspath(file) for file in ([bench] if isinstance(bench, str | os.PathLike) else bench)]
    inputs = [*trace.files, *results]
    checked_target(path, inputs)
    chosen_steps = None if steps is None else slice(steps.start, steps.stop)
    parts = Report(trace, Options(dumps, pictures, ranks, chosen_steps, results, mask_secrets)).parts()
    with open_output(path, inputs) as output:
        output.writelines(parts)
