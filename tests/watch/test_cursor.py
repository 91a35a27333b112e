"""A log that is read as it grows gives what it gives when it is read whole."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphtrace import schema
from graphtrace.read.events.entries import merge
from graphtrace.read.live.log_cursor import LogCursor
from tests.read.logs import Log

LOG = Log().recorded("p").compile("f").graph().entries(range(5)).artifact("empty", "").artifact("blank", "a\n\n\tb\n")
LOG = LOG.compile("g", frame=1).entries(range(5, 9)).note("alive", time_ns=1)
DATA = bytes(LOG)


def follow(path, pieces):
    cursor, items, entries = LogCursor(str(path)), [], []
    for piece in pieces:
        path.write_bytes(piece)
        for [segment] in cursor.read():
            items += segment.items
            entries += filter(None, [segment.entries])
            segment.items = []
    described = [(item.name, item.line, item.body, item.dump and item.dump.text) for item in items]
    return described, [each.seq.tolist() for each in entries and [merge(entries)]], cursor.problems.all(), cursor.offset


@settings(max_examples=60)
@given(st.lists(st.integers(0, len(DATA)), max_size=12), st.booleans())
def test_wherever_the_writes_and_the_reads_cut_it(tmp_path, cuts, shows_length_first):
    seen = [DATA[:cut].ljust(len(DATA) + 16 if shows_length_first else 0, b"\0") for cut in sorted(cuts)]
    whole = follow(tmp_path / "whole.log", [DATA])
    assert follow(tmp_path / "grown.log", [*seen, DATA]) == whole
    assert whole[1:] == ([list(range(9))], [], len(DATA)) and whole[0][-1][0] == schema.ALIVE


def test_a_log_that_was_emptied_is_no_longer_the_same(tmp_path):
    with pytest.raises(FileNotFoundError):
        follow(tmp_path / "a.log", [DATA, DATA[:100]])
