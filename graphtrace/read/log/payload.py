"""Putting a payload back together. PyTorch logs its md5, which settles what belongs to it."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

_TAB_WIDTHS = (4, 8, 2, 1, 3, 5, 6, 7)
_WORTH_REMEMBERING = range(4096, 1 << 18)  # bytes
_MOST_REMEMBERED = 128


def md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def md5s(texts: list[bytes]) -> bytes:
    """One after another, as they stand in envelopes."""
    return b"".join([hashlib.md5(text, usedforsecurity=False).digest() for text in texts]).hex().encode()


def untab(block: bytes) -> bytes:
    return block[1:].replace(b"\n\t", b"\n")


class Payload(NamedTuple):
    data: bytes
    md5: str
    is_the_block: bool = False  # it is the one block, less its tabs


# Ranks log many of the same dumps, and to compare two is far quicker than to take the md5 of one.
_checked: dict[str | None, tuple[bytes, Payload]] = {}


def assemble(blocks: list[bytes], expected: str | None) -> Payload:
    """A block is a run of tab lines, or one line that is blank or starts with spaces."""
    if len(blocks) == 1 and blocks[0].startswith(b"\t"):
        if (known := _checked.get(expected)) and known[0] == blocks[0]:
            return known[1]
        # Dropping every tab is ten times quicker, and is right for all but the few dumps that have their own.
        data = blocks[0].replace(b"\t", b"")
        if md5(data) == expected or md5(data := untab(blocks[0])) == expected:
            return _remembered(blocks[0], Payload(data, expected or "", True))
    for parts in _readings(blocks):
        padded = [*parts, b"", b""]  # editors strip a file's last, empty lines
        if (length := _matching_length(padded, expected)) is not None:
            return Payload(b"\n".join(padded[:length]), expected or "")
    data = b"\n".join(next(_readings(blocks), []))
    return Payload(data, md5(data))


def _remembered(block: bytes, found: Payload) -> Payload:
    if len(block) in _WORTH_REMEMBERING:
        if len(_checked) >= _MOST_REMEMBERED:
            _checked.clear()
        _checked[found.md5] = block, found
    return found


def _readings(blocks: list[bytes]) -> Iterator[list[bytes]]:
    """The likeliest first. Editors strip the lone tab of an empty line; other output adds empty lines."""
    while blocks and not blocks[-1]:
        blocks = blocks[:-1]
    if tabbed := [block for block in blocks if block.startswith(b"\t")]:
        yield [untab(block) for block in blocks if not block.startswith(b" ")]
        yield [untab(block) for block in tabbed]
        # Tab lines of other output can follow with nothing between.
        yield b"\n".join(map(untab, tabbed)).split(b"\n")
        return
    indents = [len(block) - len(block.lstrip(b" ")) for block in blocks if block]
    for width in dict.fromkeys([min(*indents, 8), *_TAB_WIDTHS] if indents else []):
        indent = b" " * width
        yield [block[width:] for block in blocks if not block or block.startswith(indent)]
        yield [block[width:] for block in blocks if block.startswith(indent)]


def _matching_length(parts: list[bytes], expected: str | None) -> int | None:
    digest = hashlib.md5(usedforsecurity=False)
    for number, part in enumerate(parts, 1):
        digest.update(part)
        if digest.hexdigest() == expected:
            return number
        digest.update(b"\n")
    return None
