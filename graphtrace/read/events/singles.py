"""Decodes single records: a process's first executions, which are written one by one for tlparse's sake."""

import re
from contextlib import suppress
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import orjson

from graphtrace import schema
from graphtrace.read.events.entries import Entries, are_possible

_FIELDS = itemgetter("seq", "graph", "thread", "start_ns", "duration_ns", "outcome")
_OUTCOME_CODES = {outcome: code for code, outcome in enumerate(schema.OUTCOMES)}
_GRAPH_NAME = re.compile(r"graph_([0-9]{1,10})")
_DIGITS = b"0123456789"
_NOT_IN_A_LIST = bytes(set(range(256)) - set(_DIGITS + b","))
# A record of a call that returned, with its numbers left out.
_FORM = (
    b'{"graph": "graph_", "process": "%s", "seq": , "thread": , "start_ns": , "duration_ns": , "outcome": "returned"}'
)
_FORMS_COLUMNS = [schema.NUMBER, schema.SEQ, schema.THREAD, schema.START, schema.DURATION]


def parse_singles(texts: list[bytes], process: str | None) -> Entries | None:
    """None unless all are sound, and of this process."""
    if process is None:
        return None
    with suppress(ValueError, OverflowError):
        if (entries := _from_usual_texts(texts, process.encode())) is not None:
            return entries
        records = orjson.loads(b"[%s]" % b",".join(texts))
        entries = from_singles(records)
        if len(records) == len(texts) and all(record.get("process") == process for record in records):
            return entries
    return None


def _from_usual_texts(texts: list[bytes], process: bytes) -> Entries | None:
    """Where only their numbers differ, a list of those is quicker to parse than the records are."""
    text = b"".join(texts)
    if text.translate(None, _DIGITS) != (_FORM % process).translate(None, _DIGITS) * len(texts):
        return None
    numbers = text.translate(None, _NOT_IN_A_LIST).replace(b",%s," % process.translate(None, _NOT_IN_A_LIST), b",")
    values = np.empty((len(schema.COLUMNS), len(texts)), np.int64)
    values[_FORMS_COLUMNS] = np.array(orjson.loads(b"[%s]" % numbers[:-1]), np.int64).reshape(len(texts), 5).T
    values[schema.KIND], values[schema.OUTCOME] = schema.KIND_EXECUTION, schema.RETURNED
    return _checked(values)


def from_singles(records: list[Any]) -> Entries:
    """Raises ValueError if any is malformed."""
    try:
        seq, graphs, threads, starts, durations, outcomes = zip(*map(_FIELDS, records), strict=True)
        numbers = {graph: int(_GRAPH_NAME.fullmatch(graph)[1]) for graph in set(graphs)}  # type: ignore[index]
        codes = list(map(_OUTCOME_CODES.__getitem__, outcomes))
        if schema.OPEN in codes:
            durations = tuple(-1 if code == schema.OPEN else ns for code, ns in zip(codes, durations, strict=True))
        if set(map(type, chain(seq, threads, starts, durations))) != {int}:
            raise ValueError("not an integer")
        kinds = [schema.KIND_EXECUTION] * len(seq)
        values = np.array([seq, kinds, list(map(numbers.get, graphs)), threads, starts, durations, codes], np.int64)
    except (KeyError, TypeError, OverflowError) as error:
        raise ValueError("a field is missing, or of the wrong type") from error
    return _checked(values)


def is_sound_single(record: Any) -> bool:
    try:
        from_singles([record])
    except ValueError:
        return False
    return True


def _checked(values: Any) -> Entries:
    if not are_possible(values, np.zeros(1, np.intp)).all():
        raise ValueError("a value is out of range")
    return Entries.of(values)
