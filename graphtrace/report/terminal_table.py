"""Tables for the terminal, as plain lines that are never wrapped, so that grep finds a whole row."""

import io
from collections.abc import Collection, Mapping, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from graphtrace._text import printable

_WIDER_THAN_ANY_ROW = 1_000_000


def table_lines(columns: Mapping[str, Sequence[str]], left: Collection[str]) -> list[str]:
    """`columns` has the cells under each title. Those whose title is not in `left` are aligned to the right."""
    headers = (Column(Text(title), justify="left" if title in left else "right", no_wrap=True) for title in columns)
    table = Table(*headers, box=None, padding=(0, 2, 0, 0), pad_edge=False)
    for cells in zip(*columns.values(), strict=True):
        table.add_row(*(Text(printable(cell)) for cell in cells))
    output = io.StringIO()
    Console(file=output, width=_WIDER_THAN_ANY_ROW, color_system=None, force_terminal=False, force_jupyter=False).print(
        table
    )
    return [line.rstrip() for line in output.getvalue().splitlines()]
