"""Masking the exports that are written line by line."""

import json
from collections.abc import Iterable, Iterator

from graphtrace.masking import Secrets
from graphtrace.model import Trace

_BYTES_AT_ONCE = 1_000_000


def masked_rows(pieces: Iterable[bytes], trace: Trace, secrets: Secrets) -> Iterable[bytes]:
    """Rows of executions hold no text of the job's but what names their graphs, which is rarely a secret."""
    graphs = (graph for rank in trace.ranks.values() for graph in rank.executions.graphs)
    names = list({name for graph in graphs for name in (graph.function, graph.filename)})
    return pieces if secrets.mask_strings(names) == names else map(secrets.mask, pieces)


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
