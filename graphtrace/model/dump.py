"""A piece of text that PyTorch logged."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class Dump:
    """The text is fetched on each use, so that a thousand ranks need not hold theirs in memory."""

    name: str  # PyTorch's name for the record
    kind: str  # the same across releases: "output_code", "guards", ...; else the name
    digest: str  # equal digests mean equal text
    size: int  # bytes, roughly
    _fetch: Callable[[], bytes] = field(repr=False)
    language: str = "text"  # "python", "cpp", "json" or "text"
    attempt: int = 0
    filename: str | None = None  # where PyTorch kept this text, if it says
    # Stacks in JSON give each file as a number.
    file_names: Mapping[int, str] | None = field(default=None, repr=False)

    @property
    def text(self) -> str:
        return self._fetch().decode("utf-8", "replace")

    @property
    def data(self) -> bytes:
        """The text before decoding. A damaged log can hold bytes that are not UTF-8."""
        return self._fetch()
