"""Graph breaks, recompiles, failures and export problems, from the words in which PyTorch logs them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from graphtrace.model import CompileEvent, Frame, Specialization
from graphtrace.read.compiles.frames import commented_frame, innermost_user_frame, logged_stack, traceback_stack
from graphtrace.read.log.segment import Item
from graphtrace.read.values import as_text, as_texts, parse_json

_BREAK_PLACE = re.compile(r"in user code at (.*):(\d{1,9})$", re.MULTILINE)
_HEADLINE = re.compile(r"^(?:Graph Break Reason: |Reason: )?(.+)\n(?: +Higher Order .*\n)? +Explanation:", re.MULTILINE)
_OLD_HEADLINE = re.compile(r"^(?:Graph Break )?Reason: (.+)", re.MULTILINE)
_USER_TRACEBACK = re.compile(r"^(?:User code traceback|User stack trace|from user code):\n((?: .*\n?)+)", re.MULTILINE)
_COMPILE_ID_PREFIX = re.compile(r"^!?\d+(/\d+){1,2}(_\d+)?: ")
_EXPORT_KINDS = {
    "missing_fake_kernel": "missing-fake-kernel",
    "mismatched_fake_kernel": "mismatched-fake-kernel",
    "guard_added": "guard-added",
    "propagate_real_tensors_provenance": "data-dependent",
    "propagate_real_tensors": "data-dependent",
    "guard_on_data_dependent_error": "data-dependent",
}


def first_line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()


def graph_break(text: str, time_ns: int | None) -> CompileEvent:
    headline = _HEADLINE.search(text) or _OLD_HEADLINE.search(text)
    stack = user_stack(text)
    location = stack[-1] if stack else None
    if place := _BREAK_PLACE.search(text):
        here = (frame for frame in reversed(stack) if (frame.filename, frame.line) == (place[1], int(place[2])))
        location = next(here, Frame(place[1], int(place[2])))
    reason = headline[1].strip() if headline else first_line(text)
    return CompileEvent("graph-break", reason or "no reason was logged", text, location, stack, time_ns)


def failed_guards(text: str) -> list[str]:
    """`text` is one reason, or a JSON list with one for each earlier compile."""
    try:
        return as_texts(parse_json(text.encode())) if text.lstrip().startswith("[") else [text]
    except ValueError:
        return [line.strip(' ",') for line in text.split("\n")[1:]]


def recompile(reasons: Sequence[str], time_ns: int | None) -> CompileEvent:
    """The first of `reasons` is the cause."""
    cause = reasons[0] if reasons else ""
    guard = _COMPILE_ID_PREFIX.sub("", first_line(cause))
    stack = user_stack(cause)
    location = stack[-1] if stack else commented_frame(guard)
    reason = guard.partition("  # ")[0].partition(" (HINT: ")[0].strip() or "no reason was logged"
    return CompileEvent("recompile", reason, "\n".join(each.rstrip() for each in reasons), location, stack, time_ns)


def failure(metrics: dict[str, Any], error_text: str, frame: Frame | None, time_ns: int | None) -> CompileEvent:
    fail_type = (as_text(metrics.get("fail_type")) or "Error").removeprefix("<class '").removesuffix("'>")
    fail_reason = as_text(metrics.get("fail_reason")) or ""
    headline = _HEADLINE.search(fail_reason)
    summary = headline[1] if headline else " ".join(fail_reason.strip().split("\n\n")[0].split("\n")[:2])
    stack = user_stack(error_text)
    filename, line = as_text(metrics.get("fail_user_frame_filename")), metrics.get("fail_user_frame_lineno")
    location = stack[-1] if stack else Frame(filename, line if type(line) is int else None) if filename else frame
    reason = f"{fail_type.rpartition('.')[2]}: {summary.strip()}".removesuffix(": ")
    detail = "\n\n".join(filter(None, [fail_reason, error_text])) or reason
    return CompileEvent("failure", reason, detail, location, stack, time_ns)


def restart(text: str, frame: Frame | None, time_ns: int | None) -> CompileEvent:
    return CompileEvent("restart", first_line(text) or "no reason was logged", text, frame, (), time_ns)


def export_event(item: Item, strings: Mapping[int, str]) -> CompileEvent | None:
    if (kind := _EXPORT_KINDS.get(item.name)) is None or not item.body:
        return None
    op, expression, result, why = (as_text(item.body.get(name)) for name in ("op", "expr", "result", "reason"))
    if kind == "missing-fake-kernel":
        reason = f"{op} has no fake kernel"
    elif kind == "mismatched-fake-kernel":
        reason = f"{op}: {why}"
    else:
        reason = f"{expression} was taken to be {result}" if result else expression or item.name
    facts = (f"{name}: {as_text(value)}" for name, value in item.body.items() if isinstance(value, str))
    stack = _stack_of(item, strings)
    return CompileEvent(kind, first_line(reason), "\n".join(facts), innermost_user_frame(stack), stack, item.time_ns)


def specialization(item: Item, strings: Mapping[int, str]) -> Specialization | None:
    if item.name not in ("symbolic_shape_specialization", "guard_added_fast") or not item.body:
        return None
    body, stack = item.body, _stack_of(item, strings)
    value = as_text(body.get("value")) or as_text(body.get("expr")) or str(body.get("value"))
    sources = tuple(as_texts(body.get("sources")))
    location = innermost_user_frame(stack)
    return Specialization(as_text(body.get("symbol")), value, sources, as_text(body.get("reason")), location, stack)


def _stack_of(item: Item, strings: Mapping[int, str]) -> tuple[Frame, ...]:
    return logged_stack(item.body.get("user_stack"), strings) or logged_stack(item.body.get("stack"), strings)


def user_stack(text: str) -> tuple[Frame, ...]:
    match = _USER_TRACEBACK.search(text)
    return traceback_stack(match[1]) if match else ()
