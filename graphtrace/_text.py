"""Numbers and trace text, worded for people."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

# Control characters, lone surrogates, and the marks that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: str) -> str:
    """One line that cannot steer a terminal or break XML: what would is shown as an escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


@lru_cache(maxsize=4096)
def base_name(filename: str | None) -> str | None:
    """Without its folder, whichever system wrote the path."""
    return filename and filename.replace("\\", "/").rpartition("/")[2]


def duration(ns: float) -> str:
    seconds = round(ns / 1e9)
    if seconds >= 3600:
        return f"{seconds // 3600} h {seconds % 3600 // 60} min"
    if seconds >= 60:
        return f"{seconds // 60} min {seconds % 60} s"
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if ns >= size * 0.9995:
            return f"{ns / size:.3g} {unit}"
    return f"{ns:.0f} ns"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def number_ranges(numbers: Iterable[int], most: int = 12) -> str:
    """Such as "0, 2-7". Past `most` ranges, the rest is counted."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0])]
    shown = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs[:most])
    rest = sum(len(run) for run in runs[most:])
    return f"{shown} and {rest:,} more" if rest else shown


def ranks(numbers: Iterable[int]) -> str:
    """Such as "rank 1" or "ranks 0, 2-7"."""
    distinct = set(numbers)
    return f"rank{'' if len(distinct) == 1 else 's'} {number_ranges(distinct)}"
