"""Turns journal slots into the records of the log."""

import base64
import zlib

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema
from graphtrace.schema.slots import Columns

# Compressing would show in the time of a busy job, whose batches are long. Their rows stay plain up to this width.
_LONG_BATCH = 2048
_WIDEST_PLAIN_ROW = 8
# From this many bytes, a plane is worth the header of a block of its own.
_LONG_PLANE = 128


def single_record(process: str, entry: list[int]) -> schema.SingleRecord:
    seq, _, number, thread, start, duration, outcome = entry
    return {
        "graph": f"graph_{number}",
        "process": process,
        "seq": seq,
        "thread": thread,
        "start_ns": start,
        "duration_ns": None if outcome == schema.OPEN else duration,
        "outcome": schema.OUTCOMES[outcome],
    }


def batch_record(process: str, entries: Columns) -> schema.BatchRecord:
    count = entries.shape[1]
    start = int(entries[schema.START, 0])
    values = entries.copy()
    values[schema.SEQ] -= np.arange(count)
    values[schema.START] = np.diff(entries[schema.START], prepend=start)
    lowest = values.min(axis=1)
    values -= lowest[:, None]
    bases = lowest.tolist()
    widths = [(highest.bit_length() + 7) // 8 for highest in values.max(axis=1).tolist()]
    # No row is empty, so a reader can bound its memory by the size of the record.
    widths[schema.START] = max(widths[schema.START], 1)
    octets = values.view(np.uint8).reshape(len(widths), count, 8)
    planes = [octets[column, :, octet] for column, width in enumerate(widths) for octet in range(width)]
    rows = np.stack(planes, axis=1).tobytes()
    record: schema.BatchRecord = {
        "process": process,
        "count": count,
        "start_ns": start,
        "bases": bases,
        "widths": widths,
    }
    is_plain = count >= _LONG_BATCH and sum(widths) <= _WIDEST_PLAIN_ROW
    packed = rows if is_plain else _compressed(planes)
    if len(packed) < len(rows):
        record["planes"] = base64.b64encode(packed).decode()
    else:
        record["rows"] = base64.b64encode(rows).decode()
    record["crc"] = schema.batch_checksum(start, bases, widths, rows)
    return record


def _compressed(planes: list[NDArray[np.uint8]]) -> bytes:
    """The low bytes of times are noise, and spoil a code that they share with the other planes."""
    if len(planes[0]) < _LONG_PLANE:
        return zlib.compress(np.stack(planes).tobytes(), 1)
    packer = zlib.compressobj(1)
    blocks = [packer.compress(plane.tobytes()) + packer.flush(zlib.Z_BLOCK) for plane in planes]
    return b"".join(blocks) + packer.flush()
