"""What Python packs, the page unpacks."""

import random

import numpy as np

from graphtrace.masking import Secrets
from graphtrace.report.html.blobs import Blobs
from tests.report.models import blobs_in, dump, trace_of, training_rank
from tests.report.node import dump_texts, unpacked

PIECES = ["", "\n", "\n\n", ", ", "x = 1", "é☃", "\r", "\t", "\ufeff", "long " * 200, "a\nb\nc\n", "</script>"]


def test_any_text_reads_back_exactly(report_of):
    generator = random.Random(0)
    texts = [*PIECES, *("".join(generator.choices(PIECES, k=generator.randrange(40))) for _ in range(300))]
    rank = training_rank()
    rank.dumps = {f"text {n}": dump(generator.choice(["guards", "other"]), text) for n, text in enumerate(texts)}
    assert dump_texts(report_of(trace_of(rank)), 0)[-len(texts) :] == texts


def test_any_columns_read_back_exactly(tmp_path):
    generator = np.random.default_rng(0)
    blobs = Blobs(Secrets())
    tables = [[generator.integers(-(2**bits), 2**bits, rows) for bits in (0, 7, 8, 33, 51)] for rows in (0, 1, 500)]
    tables.append([np.zeros(9, np.uint8)])
    names = [blobs.add_columns(*columns) for columns in tables]
    (tmp_path / "blobs.html").write_bytes(b"".join(blobs.elements()))
    read = unpacked(blobs_in(tmp_path / "blobs.html"), columns=names)["columns"]
    assert read == [[column.tolist() for column in columns] for columns in tables]


def test_lines_that_ranks_share_are_stored_once(report_of):
    noise = random.Random(0).randbytes(200_000).hex()
    lines = "\n".join(noise[at : at + 80] for at in range(0, len(noise), 80))

    def size(count):
        ranks = [training_rank(number) for number in range(count)]
        for rank in ranks:
            rank.dumps["lines"] = dump("lines", f"{lines[:9000]}{rank.number}{lines[9000:]}")
            rank.dumps["one line"] = dump("one line", f"{rank.number}, " + lines.replace("\n", ", "))
        return report_of(trace_of(*ranks)).stat().st_size

    assert size(12) - size(2) < 50_000
