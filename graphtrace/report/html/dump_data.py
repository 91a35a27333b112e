"""The dumps of the ranks that fit the budget, each stored once."""

from collections.abc import Mapping
from typing import Any

from graphtrace.masking import Secrets, learn_from_ranks
from graphtrace.model import Dump, Rank
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.scope import dumps_of
from graphtrace.report.html.texts import TextRef, Texts

TITLES = {
    "exported_program": "Exported program",
    "dynamo_graph": "Dynamo graph",
    "guards": "Guards",
    "pre_grad_graph": "Pre-grad graph",
    "joint_graph": "Joint graph",
    "aot_graph": "AOT graph",
    "post_grad_graph": "Post-grad graph",
    "output_code": "Output code",
    "runnable": "Runnable script",
    "inputs": "Inputs",
    "fusion_groups": "Fusion groups",
    "provenance": "Provenance",
    "metrics": "All metrics",
    "backward_metrics": "All backward metrics",
    "runtime_metrics": "Runtime metrics",
}


def store_dumps(ranks: list[Rank], blobs: Blobs) -> dict[str, TextRef]:
    """Where each text is, by digest."""
    texts = Texts()
    stored: dict[str, TextRef] = {}
    for rank in ranks:
        for dump in dumps_of(rank):
            if dump.digest not in stored:
                # Kinds are unbounded (a bytecode dump is named after its function), and small packs compress badly.
                stored[dump.digest] = texts.add(dump.data, dump.kind if dump.kind in TITLES else dump.language)
    texts.store(blobs)
    return stored


def learn_secrets(ranks: list[Rank], secrets: Secrets) -> None:
    learn_from_ranks(ranks, secrets)


class DumpList:
    """One rank's dumps. A graph and its compile refer to them by position, since they share some."""

    def __init__(self, stored: Mapping[str, TextRef]) -> None:
        self._stored = stored
        self._positions: dict[Dump, int] = {}

    def refer(self, dumps: Mapping[str, Dump]) -> list[tuple[str, int]]:
        held = ((key, dump) for key, dump in dumps.items() if dump.digest in self._stored)
        return [(key, self._positions.setdefault(dump, len(self._positions))) for key, dump in held]

    def rows(self) -> list[Any]:
        return [
            (dump.name, dump.kind, dump.language, dump.size, dump.attempt, dump.filename, self._stored[dump.digest])
            for dump in self._positions
        ]
