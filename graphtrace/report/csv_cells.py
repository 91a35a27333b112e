"""Trace text in CSV files."""

from graphtrace._text import printable

# Spreadsheets also take the full-width forms for the start of a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def text_cell(text: str) -> str:
    """One line that a spreadsheet shows as text and never evaluates. Not for numbers: "-1" gets a quote too."""
    cell = printable(text)
    return f"'{cell}" if cell.lstrip().startswith(_FORMULA_STARTS) else cell
