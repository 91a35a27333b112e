"""The dumps of the ranks that fit the budget, each stored once."""

from graphtrace.model import Rank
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
