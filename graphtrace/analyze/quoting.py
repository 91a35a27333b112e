"""The phrases that can quote the model's code. With `code` false, they quote none."""

from __future__ import annotations

import re
from itertools import takewhile

from graphtrace.analyze.wording import with_notes
from graphtrace.model import CompileEvent

_OPENING = r"""(?<!\w)[bBfFrRuU]{0,2}(?=['"])"""
_STRING = _OPENING + r"""(?:'(?:\\.|[^'\\])*'?|"(?:\\.|[^"\\])*"?)"""
# A string, a word or a sign. A string stays with what it is compared to, whose name may show it to be a secret.
_COMPARISON = rf" (?:==|!=|is|(?:not )?in) (?:{_STRING}|\S)+"
_PIECE = re.compile(rf"{_STRING}(?:{_COMPARISON})?|(?:(?!{_OPENING})[^\s()\[\],])+|.")
_PLAIN_WORDS = re.compile(r"[A-Za-z -]+")
_KEYWORD = re.compile(r"\bkwargs\['(\w+)'\]")
# The first part is text that the pattern needs. Looking for it is far quicker than trying the pattern.
_REWORDINGS = [
    (clue, re.compile(pattern), wording)
    for clue, pattern, wording in (
        ("_type_id", r"^___check_type_id\((.*), \d+\), type=<class '(.*)'>$", r"type(\1) is \2"),
        ("_type_id", r"^___check_type_id\((.*), \d+\)$", r"type(\1) is unchanged"),
        ("_obj_id", r"^___check_obj_id\((.*), \d+\)(, type=.*)?$", r"\1 is the same object"),
        ("_contains", r"^not ___dict_contains\(('.*?'), (.*)\)$", r"\1 not in \2"),
        ("_contains", r"^___dict_contains\(('.*?'), (.*)\)$", r"\1 in \2"),
        ("s['", r"\._(?:modules|parameters|buffers)\['(\w+)'\]", lambda match: f".{match[1]}"),
        ("['", r"\b[LG]\['(\w+)'\]", lambda match: match[1]),
        ("__import_", r"__import_(\w+)", lambda match: match[1].replace("_dot_", ".")),
    )
]


def shorten(text: str, most: int = 160) -> str:
    """On one line. A word or a string is kept or dropped whole, since half a secret would escape masking."""
    text = " ".join(text.split()).rstrip(".")
    if len(text) <= most:
        return text
    ends = (piece.end() for piece in _PIECE.finditer(text))
    return f"{text[: max(takewhile(lambda end: end < most, ends), default=0)]}…"


def reason_phrase(event: CompileEvent, code: bool, most: int = 160) -> str:
    """Why it happened. Without code that is only PyTorch's name for the case, and empty if there is none."""
    if code:
        return shorten(event.reason, most)
    if event.kind == "failure":
        error, _, text = event.reason.partition(": ")
        return shorten(event.reason if _is_headline(text, event) else error if error.isidentifier() else "", most)
    named = event.kind == "graph-break" and (_is_headline(event.reason, event) or _PLAIN_WORDS.fullmatch(event.reason))
    return shorten(event.reason, most) if named else ""


def _is_headline(text: str, event: CompileEvent) -> bool:
    """PyTorch takes the line above an explanation from a fixed list."""
    return any(f"{text}\n  {label}:" in event.detail for label in ("Explanation", "Higher Order Operator"))


def guard_phrase(event: CompileEvent) -> str:
    """Such as "x.size(0) == 4 (train.py:7)". It is code through and through."""
    guard = in_plain_terms(_KEYWORD.sub(r"\1", event.reason))
    return with_notes(shorten(guard) or "PyTorch logged no reason", str(event.location or ""))


def in_plain_terms(guard: str) -> str:
    for clue, pattern, wording in _REWORDINGS:
        if clue in guard:
            guard = pattern.sub(wording, guard)
    return guard


def break_place(event: CompileEvent, code: bool) -> str:
    """With a leading space; empty if unknown."""
    if event.location is None:
        return ""
    line = shorten(_without_comment(event.location.code or ""), 80).rstrip(":") if code else ""
    return f" at {event.location}" + (f", `{line}`" if line else "")


def _without_comment(line: str) -> str:
    return line[: next((piece.start() for piece in _PIECE.finditer(line) if piece[0][0] == "#"), None)]
