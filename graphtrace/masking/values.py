"""What a value's own form says about it."""

import re

from graphtrace.masking.names import Meaning

Span = tuple[int, int]  # where a secret starts and ends in a text

_SWITCH = re.compile(rb"[\d.]{0,5}|true|false|none|null|on|off|yes|no|auto", re.IGNORECASE)
_PLACEHOLDER = re.compile(rb"(Bearer |Basic )?(<[\w |/-]*>|\$?\{[\w.\[\]'\"()]*\}|\$[A-Z_]+|%s|\*+|\.\.\.|)")
_WORDS = re.compile(rb"[A-Za-z]{1,19}\d{0,3}([_.-]([A-Za-z]{1,19}\d{0,3}|\d{1,3}))*")
_TOKEN_CHARACTERS = re.compile(rb"[\w.+/=~:%-]{8,}")
_RUN = re.compile(rb"[A-Za-z0-9]{8,}")
_DIGIT_BESIDE_LETTER = re.compile(rb"\d(?=[A-Za-z])|[A-Za-z](?=\d)")


def is_secret(meaning: Meaning, value: bytes, in_prose: bool = False) -> bool:
    if meaning is Meaning.ORDINARY or holds_nothing(value):
        return False
    if meaning is Meaning.SECRET:
        return True
    if in_prose and len(value) >= 6 and _DIGIT_BESIDE_LETTER.search(value):
        return True
    is_token = _TOKEN_CHARACTERS.fullmatch(value) and not _WORDS.fullmatch(value)
    return bool(is_token and re.search(rb"[A-Za-z]", value) and re.search(rb"\d|[A-Za-z]{20}", value))


def holds_nothing(value: bytes) -> bool:
    """It is a switch, or stands for a value that is elsewhere."""
    return bool(_SWITCH.fullmatch(value) or _PLACEHOLDER.fullmatch(value))


def looks_generated(value: bytes) -> bool:
    """Unlike any name that a person would give."""
    return any(len(run) >= 24 or len(_DIGIT_BESIDE_LETTER.findall(run)) >= 3 for run in _RUN.findall(value))
