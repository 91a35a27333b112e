"""Guard dumps, made readable: what each guard checks, and the line of the user's code that it comes from."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from graphtrace.analyze.quoting import in_plain_terms
from graphtrace.model import Dump, Frame

_LEAF = re.compile(r"^[| ]*\+- ([A-Z][A-Z_0-9]+): (.*)$", re.MULTILINE)
_PLACE = re.compile(r"(?P<file>[^#]+?):(?P<line>\d+) in (?P<function>\S+)(?: \(.*)?")
_TENSOR = re.compile(
    r"check_tensor\((?P<source>.*), \w+, DispatchKeySet\((?P<keys>[^)]*)\), torch\.(?P<dtype>\w+), "
    r"device=(?P<device>\w+), requires_grad=(?P<grad>\w+), size=(?P<size>\[.*?\]), stride=(?P<stride>\[.*?\])\)"
)


@dataclass(frozen=True, slots=True)
class Guard:
    kind: str  # PyTorch's name, such as "TENSOR_MATCH"; empty in the old JSON form
    expression: str  # in the user's terms
    location: Frame | None  # PyTorch cuts the start off the file name


def guards_in(dumps: Mapping[str, Dump]) -> list[Guard]:
    """A compile's guards. Some releases log both forms, and leave one of them empty."""
    parsed = (parse_guards(dump.text) for dump in dumps.values() if dump.kind == "guards")
    return max(parsed, key=len, default=[])


def parse_guards(text: str) -> list[Guard]:
    """From the C++ guard manager's tree, or from the JSON list of older releases."""
    if text.lstrip().startswith("["):
        return _from_json(text)
    # A guard on several values, such as the aliasing check, is listed under each of them.
    return [_from_leaf(*leaf) for leaf in dict.fromkeys(_LEAF.findall(text))]


@lru_cache(maxsize=1 << 14)
def _from_leaf(kind: str, text: str) -> Guard:
    expression, *comments = text.rstrip().split("  # ")
    for position, comment in enumerate(comments):
        if place := _PLACE.fullmatch(comment.strip()):
            code = "  # ".join(comments[:position]).strip() or None
            location = Frame(place["file"], int(place["line"]), place["function"], code)
            return Guard(kind, _readable(expression), location)
    return Guard(kind, _readable(expression), None)


def _from_json(text: str) -> list[Guard]:
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return [
        Guard("", _readable(str(entry.get("code"))), _innermost(entry.get("user_stack")))
        for entry in entries
        if isinstance(entry, dict)
    ]


def _innermost(stack: Any) -> Frame | None:
    frame = stack[-1] if isinstance(stack, list) and stack else None
    if not isinstance(frame, dict) or not isinstance(frame.get("line"), int):
        return None
    # A number stands for a file name that only the log's own table holds.
    filename, function = frame.get("filename"), frame.get("name")
    return Frame(filename if isinstance(filename, str) else "", frame["line"], str(function))


def _readable(expression: str) -> str:
    expression = expression.strip()
    if tensor := _TENSOR.fullmatch(expression):
        device = tensor["keys"].partition(",")[0].lower() + (
            "" if tensor["device"] == "None" else f":{tensor['device']}"
        )
        grad = ", requires grad" if tensor["grad"] == "True" else ""
        size, stride = (tensor[name].replace("None", "*") for name in ("size", "stride"))
        expression = f"{tensor['source']} is {tensor['dtype']}{size} on {device}, stride {stride}{grad}"
    return in_plain_terms(expression)
