"""From one process's records to a Segment: a small handler for each kind of record."""

import hashlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import orjson

from graphtrace import schema
from graphtrace.model import CompileId, Dump
from graphtrace.read.events.batches import RecordQueue
from graphtrace.read.events.singles import parse_singles
from graphtrace.read.files.stored_text import StoredText
from graphtrace.read.log import payload
from graphtrace.read.log.clock import Clock
from graphtrace.read.log.dump_kinds import METRICS, kind_of, language_of
from graphtrace.read.log.metrics import kept_metrics
from graphtrace.read.log.segment import BACKWARD_START, LOG_REMOVED, Item, Segment
from graphtrace.read.log.split import Record
from graphtrace.read.log.stretches import LAZY_BACKWARD, Stretch
from graphtrace.read.problems import Problems
from graphtrace.read.values import as_dict, as_int, as_list, as_ns, as_text, parse_json

_ID_FIELDS = ("frame_id", "frame_compile_id", "compiled_autograd_id", "attempt")
_NAMED_BY_BODY = ("artifact", "graph_dump")
# Payload-less records whose body the model reads. All others are only kept as text.
_BODY_IS_READ = {
    *("symbolic_shape_specialization", "guard_added_fast", "guard_added", "missing_fake_kernel"),
    *("mismatched_fake_kernel", "propagate_real_tensors_provenance", "propagate_real_tensors"),
    *("guard_on_data_dependent_error", "expression_created", "create_unbacked_symbol"),
}


@dataclass(frozen=True)
class Storage:
    path: str | None  # where text can be read again, if it is not to be held
    pack: bool  # whether to compress what is held


@dataclass
class _Lines:
    """Records of one kind that are kept together, a line each."""

    dump: Dump
    text: StoredText
    digest: Any = field(default_factory=lambda: hashlib.sha1(usedforsecurity=False))


class SegmentBuilder:
    def __init__(self, segment: Segment, storage: Storage, problems: Problems) -> None:
        self.segment = segment
        self._storage = storage
        self._problems = problems
        self._clock = Clock()
        self._first_stamp = self._last_stamp = b""
        self._item_stamps: list[bytes] = []
        self._events = StoredText(storage.path)
        self._open_lines: dict[CompileId | None, dict[str, _Lines]] = {}
        self._all_lines: list[_Lines] = []
        self._executions = RecordQueue(problems)
        self._samples = RecordQueue(problems)
        self._handlers: dict[str, Callable[[Record, str, dict[str, Any]], None]] = {
            "str": self._add_string,
            "chromium_event": self._add_compile_event,
            "dynamo_start": self._add_start,
            "link": self._add_note,
            **dict.fromkeys(schema.RECORD_KEYS, self._add_note),
            schema.PROCESS: self._add_process,
            schema.NOTICE: self._add_notice,
            schema.FUSION: self._add_fusion,
            schema.EXECUTION: self._add_batch,
            schema.SAMPLES: self._add_samples,
            **dict.fromkeys(METRICS, self._add_metrics),
        }

    def is_copy_of_first(self, record: Record) -> bool:
        return record.stamp == self._first_stamp != self._last_stamp and self.segment.first_record.endswith(
            record.envelope[:400]
        )

    def add_stretch(self, stretch: Stretch) -> bool:
        """False if any of its records needs a closer look. Then none was taken."""
        may_begin_a_copy = self._first_stamp != self._last_stamp and self._first_stamp in stretch.stamps
        add = self._add_compile_events if stretch.are_compile_events else self._add_entries
        if may_begin_a_copy or not add(stretch):
            return False
        self.segment.record_count += len(stretch)
        self._last_stamp = stretch.last_stamp
        return True

    def _add_compile_events(self, stretch: Stretch) -> bool:
        if not (self._clock.knows(stretch.first_stamp) and self._clock.knows(stretch.last_stamp)):
            return False
        self._events.add(stretch.text, stretch.offset, len(stretch.text))
        return True

    def _add_entries(self, stretch: Stretch) -> bool:
        try:
            envelopes = orjson.loads(b"[%s]" % b",".join(stretch.batches))
        except ValueError:
            return False
        own = (None, self.segment.rank)
        plain = [each for each in envelopes if each.get("rank") in own and "has_payload" not in each]
        if not len(plain) == len(envelopes) == len(stretch.batches):
            return False
        if stretch.singles:
            is_intact = payload.md5s(stretch.singles) == stretch.logged_md5s
            singles = parse_singles(stretch.singles, self.segment.process_id) if is_intact else None
            if singles is None:
                return False
            self._executions.add_decoded(singles)
        self._executions.add_batches([each[schema.EXECUTION] for each in plain], stretch.line)
        return True

    def add(self, record: Record, key: str, envelope: dict[str, Any]) -> None:
        self.segment.record_count += 1
        self._first_stamp = self._first_stamp or record.stamp
        self._last_stamp = record.stamp
        has_payload = "has_payload" in envelope or key in _NAMED_BY_BODY
        self._handlers.get(key, self._add_dump if has_payload else self._add_line)(record, key, envelope)

    def finish(self) -> Segment:
        """More records may follow, once the segment's items have been taken away. Its entries are then the new ones."""
        segment, clock = self.segment, self._clock
        segment.start_ns, segment.end_ns = clock.time_ns(self._first_stamp), clock.time_ns(self._last_stamp)
        for item, stamp in zip(segment.items, self._item_stamps, strict=True):
            item.time_ns = clock.time_ns(stamp)
        self._item_stamps.clear()
        for lines in self._all_lines:
            lines.dump.digest = lines.digest.hexdigest()
            self._pack(lines.text)
        segment.entries, segment.samples = self._executions.finish(), self._samples.finish()
        segment.compile_events = self._pack(self._events)
        return segment

    def _item(self, record: Record, name: str, envelope: dict[str, Any], body: dict[str, Any]) -> Item:
        subgraph = as_text(envelope.get("subgraph_name"))
        item = Item(name, _compile_id(envelope), record.line, body=body, subgraph=subgraph)
        self.segment.items.append(item)
        self._item_stamps.append(record.stamp)
        return item

    def _add_string(self, record: Record, key: str, envelope: dict[str, Any]) -> None:
        pair = as_list(envelope[key])
        if len(pair) == 2 and (text := as_text(pair[0])) is not None and (number := as_int(pair[1])) is not None:
            self.segment.strings[number] = text
        else:
            self._add_line(record, key, envelope)

    def _add_compile_event(self, record: Record, key: str, envelope: dict[str, Any]) -> None:
        data, _, is_the_block = self._payload(record, envelope, "a compile event")
        event = as_dict(self._json(record, data, "a compile event"))
        if event:
            self._events.add(data, record.blocks_offset if is_the_block else None, len(record.blocks[0]))
        if event.get("ph") in ("B", "E"):
            self._clock.anchor(record.stamp, as_ns(event.get("ts"), 1000))
        if event.get("name") == LAZY_BACKWARD and event.get("ph") == "B":
            self._item(record, BACKWARD_START, envelope, {})

    def _add_start(self, record: Record, key: str, envelope: dict[str, Any]) -> None:
        self._add_note(record, key, envelope)
        self._open_lines.pop(_compile_id(envelope), None)

    def _add_note(self, record: Record, key: str, envelope: dict[str, Any]) -> None:
        self._item(record, key, envelope, as_dict(envelope[key]))

    def _add_notice(self, record: Record, key: str, envelope: dict[str, Any]) -> None:
        self._add_note(record, key, envelope)
        self.segment.replaces_a_log |= as_dict(envelope[key]).get("cause") == LOG_REMOVED

    def _add_process(self, record: Record, key: str, envelope: dict[str, Any]) -> None:
        process = as_dict(envelope[key])
        numbers = (as_int(process.get(name)) for name in ("wall_ns", "monotonic_ns"))
        if not isinstance(process.get("process"), str) or None in numbers:
            self._problems.add("bad-record", "has a damaged process record, which was left out", record.line)
            return
        self._clock.anchor_loosely(record.stamp, process["wall_ns"])
        known = {name: value for name, value in process.items() if value is not None}
        self.segment.process = (self.segment.process or {}) | known

    def _add_fusion(self, record: Record, key: str, envelope: dict[str, Any]) -> None:
        body = as_dict(envelope[key])
        try:
            data = orjson.dumps(body.get("groups"))
        except TypeError:
            self._add_line(record, key, envelope)
            return
        text = self._pack(StoredText(None, held=[data]))
        dump = Dump(key, "fusion_groups", payload.md5(data), len(data), text, "json")
        self._item(record, key, envelope, {"graph": body.get("graph")}).dump = dump

    def _add_metrics(self, record: Record, key: str, envelope: dict[str, Any]) -> None:
        metrics = kept_metrics(as_dict(envelope[key]))
        self._clock.anchor(record.stamp, as_ns(metrics.get("end_time_us"), 1000))
        self._clock.anchor_loosely(record.stamp, as_ns(metrics.get("start_time"), 10**9))
        item = self._item(record, key, envelope, metrics)
        item.dump = self._extend(self._new_lines(key, item), record).dump

    def _add_line(self, record: Record, key: str, envelope: dict[str, Any]) -> None:
        by_kind = self._open_lines.setdefault(_compile_id(envelope), {})
        name, item = as_text(key) or key, None
        if key in _BODY_IS_READ:
            item = self._item(record, name, envelope, {"stack": envelope.get("stack")} | as_dict(envelope[key]))
        if (kind := kind_of(name)) not in by_kind:
            item = item or self._item(record, name, envelope, {})
            by_kind[kind] = self._new_lines("describe_tensor" if kind == "inputs" else name, item)
            item.dump = by_kind[kind].dump
        self._extend(by_kind[kind], record)

    def _new_lines(self, name: str, item: Item) -> _Lines:
        text = StoredText(self._storage.path)
        attempt = item.compile_id.attempt if item.compile_id else 0
        dump = Dump(name, kind_of(name), "", 0, text, "json", attempt, file_names=self.segment.strings)
        self._all_lines.append(_Lines(dump, text))
        return self._all_lines[-1]

    @staticmethod
    def _extend(lines: _Lines, record: Record) -> _Lines:
        lines.text.add(record.envelope, record.envelope_offset, len(record.envelope))
        lines.digest.update(record.envelope + b"\n")
        lines.dump.size += len(record.envelope)
        return lines

    def _add_dump(self, record: Record, key: str, envelope: dict[str, Any]) -> None:
        body = as_dict(envelope[key])
        name = sys.intern((as_text(body.get("name")) if key in _NAMED_BY_BODY else None) or as_text(key) or key)
        data, digest, is_the_block = self._payload(record, envelope, name)
        if name == schema.EXECUTION:
            self._add_single(record, data)
            return
        text = StoredText(self._storage.path)
        if record.blocks_offset is not None and is_the_block:
            text.add(data, record.blocks_offset + 1, len(record.blocks[0]) - 1)
        else:
            text.add(data, None, 0)
        kind = kind_of(name)
        item = self._item(record, name, envelope, {"name": as_text(body.get("name"))})
        filename = as_text(body.get("name") if key == "dump_file" else body.get("filename"))
        attempt = item.compile_id.attempt if item.compile_id else 0
        language = language_of(kind, body, data)
        file_names = self.segment.strings if language == "json" else None
        item.dump = Dump(name, kind, digest, len(data), self._pack(text), language, attempt, filename, file_names)
        item.logged_md5, item.head = as_text(envelope.get("has_payload")), data[:64]
        if kind == name and key not in (*_NAMED_BY_BODY, "dump_file") and body.keys() - {"name"}:
            self._add_line(record, f"{key} (record)", envelope)

    def _add_single(self, record: Record, data: bytes) -> None:
        execution = self._json(record, data, "an execution")
        if not isinstance(execution, dict):
            return
        if "process" in execution:
            self._executions.add_single(execution, record.line)
        else:
            self._item(record, schema.EXECUTION, {}, {"graph": as_text(execution.get("graph"))})

    def _add_batch(self, record: Record, key: str, envelope: dict[str, Any]) -> None:
        if "has_payload" in envelope:
            self._add_dump(record, key, envelope)
        else:
            self._executions.add_batches([envelope[key]], record.line)

    def _add_samples(self, record: Record, key: str, envelope: dict[str, Any]) -> None:
        self._samples.add_batches([envelope[key]], record.line)

    def _payload(self, record: Record, envelope: dict[str, Any], name: str) -> payload.Payload:
        expected = as_text(envelope.get("has_payload"))
        if expected is None or record.payload_is_lost:
            return payload.Payload(b"", payload.md5(b""))
        found = payload.assemble(record.blocks, expected)
        # A line that has lost its tab points to an editor, not to a cut.
        if found.md5 != expected and record.last and all(record.blocks[:-1]):
            self._problems.add("truncated", f"ends inside {name}; kept what is there", record.line)
        elif found.md5 != expected:
            message = f"the text of {name} is not what PyTorch wrote (its md5 differs); kept it as it is"
            self._problems.add("checksum", message, record.line)
        return found

    def _json(self, record: Record, data: bytes, name: str) -> Any:
        try:
            return parse_json(data)
        except ValueError as error:
            if not record.last:
                self._problems.add("bad-json", f"{name} is not valid JSON ({error}); it was left out", record.line)
            else:
                self._problems.add("truncated", f"ends inside {name}, which was left out", record.line)
            return None

    def _pack(self, text: StoredText) -> StoredText:
        if self._storage.pack:
            text.pack()
        return text


def _compile_id(envelope: dict[str, Any]) -> CompileId | None:
    try:
        return _shared_compile_id(*map(envelope.get, _ID_FIELDS))
    except TypeError:  # a damaged record can hold lists
        return _shared_compile_id(*(as_int(envelope.get(name)) for name in _ID_FIELDS))


@lru_cache(maxsize=1024, typed=True)
def _shared_compile_id(frame: Any, frame_compile: Any, autograd: Any, attempt: Any) -> CompileId | None:
    if as_int(frame) is None and as_int(autograd) is None:
        return None
    return CompileId(as_int(frame), as_int(frame_compile), as_int(autograd), as_int(attempt) or 0)
