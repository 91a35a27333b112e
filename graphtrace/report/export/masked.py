"""Masking the log's records, which are written line by line."""

import json
from collections.abc import Iterable, Iterator

from graphtrace.masking import Secrets

_BYTES_AT_ONCE = 1_000_000


def masked_records(lines: Iterable[bytes], secrets: Secrets) -> Iterator[bytes]:
    """A record that was changed says so, since its payload no longer fits its checksum."""
    for batch in _batches(lines):
        for index in secrets.indexes_with_secrets(batch):
            try:
                record = json.loads(batch[index])
                if (masked := secrets.mask_strings(record)) != record:
                    batch[index] = json.dumps(masked | {"masked": True}, separators=(",", ":")).encode() + b"\n"
            except RecursionError:
                batch[index] = b'{"masked":true,' + secrets.mask(batch[index])[1:]
        yield from batch


def _batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if size > _BYTES_AT_ONCE:
            yield batch
            batch, size = [], 0
    yield batch
