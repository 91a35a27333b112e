"""Where a text holds secrets that can be recognised on the spot."""

from collections.abc import Iterator
from functools import lru_cache

from graphtrace.masking.by_form import FORM_PATTERNS, formed_secrets
from graphtrace.masking.by_name import NAME_PATTERNS, named_secrets
from graphtrace.masking.clues import Pattern, Search
from graphtrace.masking.literals import literal_at
from graphtrace.masking.names import is_secret_variable
from graphtrace.masking.values import Span, holds_nothing

# As PyTorch writes the job's environment into a runnable script.
_SET_VARIABLE = Pattern(b"os.environ[", rb"""os\.environ\[\\{0,7}['"]([^\]\n\\'"]{1,200})\\{0,7}['"]\] = """)
_PATTERNS = (*NAME_PATTERNS, *FORM_PATTERNS, _SET_VARIABLE)


def recognised_secrets(text: bytes, is_prose: bool = False) -> Iterator[Span]:
    """In any order, and they can overlap."""
    search = Search(text, _PATTERNS)
    yield from named_secrets(search, is_prose)
    yield from formed_secrets(search)
    if not is_prose:
        yield from _in_environment(search)


def _in_environment(search: Search) -> Iterator[Span]:
    text = search.text
    for variable in search.matches([_SET_VARIABLE]):
        if span := literal_at(text, variable.end()):
            value = text[span[0] : span[1]]
            if is_secret_variable(variable[1]) and not holds_nothing(value):
                yield span
            yield from ((span[0] + start, span[0] + end) for start, end in _in_value(value))


@lru_cache(maxsize=1024)
def _in_value(value: bytes) -> tuple[Span, ...]:
    """Every script repeats the same few values."""
    return tuple(recognised_secrets(value, is_prose=True))
