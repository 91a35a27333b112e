"""A log's records, put together again from the folder that tlparse made of it.

Its raw.jsonl has each record's envelope and names a file for its payload. Compile events are in a file of their own.
"""

import codecs
import heapq
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphtrace import schema
from graphtrace._text import count
from graphtrace.read.files.beside import name_beside, read_beside, read_in_archive
from graphtrace.read.files.decode import Decoder, wide_encoding
from graphtrace.read.files.find import InputFile
from graphtrace.read.files.unpack import Stream
from graphtrace.read.log import payload
from graphtrace.read.log.clock import Clock
from graphtrace.read.log.split import Record
from graphtrace.read.problems import Problems
from graphtrace.read.values import as_dict, as_list, as_ns, as_text, parse_json
from graphtrace.schema import JOURNAL_MAGIC

_START = re.compile(r'\ufeff?\s*\{("string_table":|(?=.*"pathname":)(?=.*"thread":)(?=.*"timestamp":).*\}\r?\n)')
_TIMESTAMP = re.compile(r"\d{4}-(\d\d)-(\d\d)T(\d\d:\d\d:\d\d\.\d{3,9})Z?")
_ADDED_KEYS = ("timestamp", "thread", "pathname", "lineno", "payload_filename")
_COMPILE_EVENTS = "chromium_events.json"
_FRAME_IDS = re.compile(r"(?:!(\d{1,9})/)?(\d{1,9})/(\d{1,9})")
_MOST_NAMED = 3


class _Row(NamedTuple):
    line: int
    stamp: bytes
    pid: bytes
    envelope: dict[str, Any]
    payload_file: str | None


@dataclass
class RecordList:
    """One raw.jsonl."""

    name: str
    problems: Problems
    strings: list[Any] = field(default_factory=list)
    rows: list[_Row] = field(default_factory=list)


def is_record_list(head: bytes) -> bool:
    if b"{" not in head[:64] or head.startswith(JOURNAL_MAGIC):
        return False
    return _START.match(head.decode(wide_encoding(head) or "utf-8", "replace")) is not None


def read_record_list(stream: Stream) -> RecordList:
    found = RecordList(stream.name, Problems(stream.name))
    for chunk in Decoder(stream, found.problems):
        for line, text in enumerate(chunk.data.removeprefix(codecs.BOM_UTF8).split(b"\n"), chunk.first_line):
            if text.strip():
                _add_row(found, line, text)
    return found


def _add_row(found: RecordList, line: int, text: bytes) -> None:
    try:
        fields = as_dict(parse_json(text))
    except ValueError:
        fields = {}
    time, pid = _TIMESTAMP.fullmatch(as_text(fields.get("timestamp")) or ""), fields.get("thread")
    if "string_table" in fields:
        found.strings = as_list(fields["string_table"])
    elif time and type(pid) is int and pid >= 0:
        envelope = {key: value for key, value in fields.items() if key not in _ADDED_KEYS}
        file = as_text(fields.get("payload_filename"))
        name = name_beside(found.name, file) if file and "\0" not in file else None
        found.rows.append(_Row(line, "{}{} {}".format(*time.groups()).encode(), b"%d" % pid, envelope, name))
    else:
        found.problems.add("bad-record", "has a line that is cut, or is no record; it was left out", line)


def with_records(file: InputFile, lists: list[RecordList]) -> Iterator[tuple[RecordList, Iterator[Record]]]:
    """`lists` are all those in `file`. What a folder lacks is among its list's problems once the records are read."""
    names = {name_beside(each.name, _COMPILE_EVENTS) for each in lists}
    names |= {row.payload_file for each in lists for row in each.rows if row.payload_file}
    is_archive = any(each.name != file.name for each in lists)
    texts = (read_in_archive if is_archive else read_beside)(file, names)
    for each in lists:
        if each.rows:
            yield each, _records(each, texts)


def _records(found: RecordList, texts: dict[str, bytes]) -> Iterator[Record]:
    # tlparse keeps one table of file names and one list of events, and does not say which process wrote them.
    first = next((row for row in found.rows if "dynamo_start" in row.envelope), found.rows[0])
    start = next(row for row in found.rows if row.pid == first.pid)
    for number, text in enumerate(found.strings):
        if isinstance(text, str):
            yield _record(start._replace(envelope={"str": [text, number]}), None)
    events = _compile_events(found, first, texts.get(name_beside(found.name, _COMPILE_EVENTS)))
    lost: list[str] = []
    logged = filter(None, (_logged_record(row, texts, lost) for row in found.rows))
    yield from heapq.merge(logged, events, key=lambda record: record.stamp)
    if lost:
        kinds = list(dict.fromkeys(lost))
        some = ", ".join(kinds[:_MOST_NAMED]) + (", ..." if len(kinds) > _MOST_NAMED else "")
        message = f"lists {count(len(lost), 'dump')} that its folder lacks ({some}); ask for the whole folder"
        found.problems.add("missing-dumps", message)


def _logged_record(row: _Row, texts: dict[str, bytes], lost: list[str]) -> Record | None:
    if "has_payload" not in row.envelope:
        return _record(row, None)
    artifact = as_dict(row.envelope.get("artifact"))
    data = texts.get(row.payload_file or "")
    if data is None:
        kind = next((key for key, value in row.envelope.items() if isinstance(value, dict)), "dump")
        lost.append(as_text(artifact.get("name")) or as_text(kind) or kind)
        return None if lost[-1] == schema.EXECUTION else _record(row, None, payload_is_lost=True)
    if payload.md5(data) != row.envelope["has_payload"]:
        data = data.replace(b"\r\n", b"\n")
        # tlparse lays JSON out anew, so PyTorch's checksum cannot hold.
        if artifact.get("encoding") == "json" and _is_json(data):
            row = row._replace(envelope=row.envelope | {"has_payload": payload.md5(data)})
    return _record(row, data)


def _compile_events(found: RecordList, first: _Row, data: bytes | None) -> Iterator[Record]:
    """`first` is the start of the first compile, which tells the time zone of the stamps."""
    if data is None or not _is_json(data):
        message = f"has no readable {_COMPILE_EVENTS} beside it, so the phases of compiles are unknown"
        found.problems.add("missing-compile-events", message)
        return
    clock, latest = Clock(), 0
    for event in map(as_dict, as_list(parse_json(data))):
        # An event that comes from a cache has the time at which it first happened.
        if event.get("ph") in ("B", "E"):
            latest = max(latest, as_ns(event.get("ts"), 1000) or 0)
            clock.anchor(first.stamp, latest)
        envelope: dict[str, Any] = {"chromium_event": {}}
        if ids := _FRAME_IDS.match(as_text(as_dict(event.get("args")).get("compile_id")) or ""):
            keys = ("compiled_autograd_id", "frame_id", "frame_compile_id")
            envelope |= {key: int(number) for key, number in zip(keys, ids.groups(), strict=True) if number}
        text = json.dumps(dict(sorted(event.items(), key=lambda pair: pair[0] != "name"))).encode()
        envelope["has_payload"] = payload.md5(text)
        yield _record(first._replace(stamp=clock.stamp_at(latest) or first.stamp, envelope=envelope), text)


def _is_json(data: bytes) -> bool:
    try:
        parse_json(data)
    except ValueError:
        return False
    return True


def _record(row: _Row, data: bytes | None, payload_is_lost: bool = False) -> Record:
    # PyTorch puts the record's kind first, and tlparse sorts the keys.
    envelope = dict(sorted(row.envelope.items(), key=lambda pair: not isinstance(pair[1], dict)))
    blocks = [] if data is None else [b"\t" + data.replace(b"\n", b"\n\t")]
    text = json.dumps(envelope).encode()
    return Record(row.line, row.stamp, row.pid, text, None, blocks, payload_is_lost=payload_is_lost)
