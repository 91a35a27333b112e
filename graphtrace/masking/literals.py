"""String literals in text that may itself be quoted, as a guard in JSON is, or cut short."""

import re
from collections.abc import Iterator

from graphtrace.masking.values import Span

ELLIPSIS = "…".encode()

_OPENING = re.compile(rb"""[bru]?(\\{0,7})(['"])""")
# A literal that was cut ends at the ellipsis or with its line, which a terminal's colour code can end too.
_STOPS = {quote: re.compile(rb"%s|[\n\x1b]|%s" % (quote, ELLIPSIS)) for quote in (b"'", b'"')}
_NEXT_ITEM = re.compile(rb"""\\{0,7}['"], ?""")


def literal_at(text: bytes, position: int) -> Span | None:
    """What is between the quotes, if a literal opens here."""
    if not (opening := _OPENING.match(text, position)):
        return None
    # Each further level of quoting doubles the backslashes before a quote, and adds one.
    escapes, quote = len(opening[1]), opening[2]
    start = searched = opening.end()
    for stop in _STOPS[quote].finditer(text, start):
        if stop[0] != quote:
            return start, stop.start()
        before = text[searched : stop.start()]
        if (len(before) - len(before.rstrip(b"\\"))) % (2 * escapes + 2) == escapes:
            return start, stop.start() - escapes
        searched = stop.end()
    return start, len(text)


def literals_at(text: bytes, position: int) -> Iterator[Span]:
    """One literal, or those that a list or a tuple starts with."""
    is_list = text.startswith((b"(", b"["), position)
    span = literal_at(text, position + is_list)
    while span:
        yield span
        comma = _NEXT_ITEM.match(text, span[1]) if is_list else None
        span = literal_at(text, comma.end()) if comma else None
