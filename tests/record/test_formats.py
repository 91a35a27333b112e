"""Batches and journals decode to what was encoded, and damage never gets further than a message."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphtrace import TraceError, schema
from graphtrace.read.events.batches import decode_records
from graphtrace.read.events.entries import Entries, merge
from graphtrace.read.events.journal import read_journal
from graphtrace.record.batches import batch_record, single_record
from graphtrace.record.journal import Journal
from graphtrace.record.labels import BYTES, Labels
from graphtrace.record.ring import SLOTS, Ring
from graphtrace.schema.labels import LONGEST_TEXT, unpack_labels

TIMES = st.integers(0, 2**60)
ENDINGS = st.tuples(TIMES, st.sampled_from([schema.RETURNED, schema.RAISED])) | st.just((-1, schema.OPEN))
JUNK = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=8,
)


@st.composite
def entries(draw, kinds=(schema.KIND_EXECUTION, schema.KIND_MARK, schema.KIND_STEP, schema.KIND_SITE)):
    seqs = sorted(draw(st.sets(st.integers(0, 20) | st.integers(0, 2**50), min_size=1, max_size=12)))
    rest = st.tuples(st.sampled_from(kinds), st.integers(0, 2**30), st.integers(0, 2**31), TIMES)
    return [[seq, *draw(rest), *draw(ENDINGS)] for seq in seqs]


def batch(rows):
    return json.loads(json.dumps(batch_record("p", np.array(rows, np.int64).T)))


def rows_of(decoded):
    return [list(row) for row in zip(*(getattr(decoded, name).tolist() for name in schema.COLUMNS), strict=True)]


@given(entries(), st.integers(1, 5), st.randoms())
def test_batches_of_any_size_and_order_come_back(rows, size, random):
    batches = [batch(rows[first : first + size]) for first in range(0, len(rows), size)]
    random.shuffle(batches)
    decoded, faults = decode_records([], batches + batches[:1])
    assert rows_of(pickle.loads(pickle.dumps(decoded))) == rows and faults == []


@pytest.mark.parametrize("count", [100, 200, 3000])
def test_a_compressed_batch_comes_back(count):
    durations = np.random.default_rng(0).integers(2**24, size=count).tolist()
    rows = [[seq, 0, seq % 5, 1 + seq % 2, seq << 24, time, schema.RETURNED] for seq, time in enumerate(durations)]
    decoded, faults = decode_records([], [record := batch(rows)])
    assert "planes" in record and rows_of(decoded) == rows and faults == []


@given(entries(kinds=[schema.KIND_EXECUTION]))
def test_single_records_come_back(rows):
    decoded, faults = decode_records([single_record("p", row) for row in rows], [])
    assert rows_of(decoded) == rows and faults == []


def test_an_ended_entry_beats_the_same_one_open():
    still_open, ended, later = [0, 0, 3, 1, 10, -1, 0], [0, 0, 3, 1, 10, 5, 1], [2, 0, 3, 1, 20, -1, 0]
    parts = [Entries.of(zip(*rows, strict=True)) for rows in ([still_open, later], [ended])]
    assert rows_of(merge(parts)) == rows_of(merge(parts[::-1])) == [ended, later]
    assert len(merge([])) == 0


@given(entries(), st.sampled_from(["count", "start_ns", "bases", "widths", "rows", "crc"]), JUNK)
def test_a_damaged_batch_is_reported_and_never_misread(rows, field, junk):
    decoded, faults = decode_records([], [{**batch(rows), field: junk}])
    assert (rows_of(decoded), len(faults)) in [([], 1), (rows, 0)]


@given(st.sampled_from(list(schema.SingleRecord.__annotations__)), JUNK)
def test_junk_in_or_in_place_of_a_record_is_counted(field, junk):
    single = {**single_record("p", [0, 0, 3, 1, 10, 5, 1]), field: junk}
    decoded, faults = decode_records([single, junk], [junk])
    assert len(decoded) + len(faults) == 3 and len(faults) >= 2


@pytest.mark.parametrize("bad", [[1, 0, 3, 1, 10, 5, 9], [1, 0, 3, 1, 10, -1, schema.RETURNED]])
def test_a_batch_with_impossible_values_does_not_take_its_neighbours_along(bad):
    good = [0, 0, 3, 1, 10, 5, 1]
    decoded, faults = decode_records([], [batch([bad]), batch([good])])
    assert rows_of(decoded) == [good] and len(faults) == 1


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    """A ring that has gone round, with the marks 100 to SLOTS + 99."""
    journal = Journal(str(tmp_path_factory.mktemp("ring")), {"process": "p", "monotonic_ns": 1, "rank": None})
    ring = Ring(journal.slots)
    for number in range(SLOTS + 100):
        ring.append_instant(number << schema.KIND_BITS | schema.KIND_MARK)
    journal.beat(2, 4)
    return Path(journal.path).read_bytes()


def slot_at(seq):
    return schema.JOURNAL_SLOTS_AT + (seq + 1) % SLOTS * schema.JOURNAL_SLOT_BYTES


def overwritten(data, at, patch):
    return data[:at] + patch + data[at + len(patch) :]


def test_a_journal_gives_its_last_lap_and_its_process(journal):
    read = read_journal(journal)
    assert read.entries.seq.tolist() == read.entries.number.tolist() == list(range(100, SLOTS + 100))
    assert (read.process, read.record["rank"], read.record["world_size"], read.damage) == ("p", 2, 4, None)
    assert read.alive_ns >= read.entries.start_ns[-1]


def test_a_slot_that_a_kill_left_half_overwritten_is_no_open_execution(journal):
    read = read_journal(overwritten(journal, slot_at(100), bytes(8)))
    assert read.entries.seq[0] == 101 and schema.OPEN not in read.entries.outcome and read.damage is None


def test_a_wild_ticket_is_damage_and_no_gap(journal):
    read = read_journal(overwritten(journal, slot_at(200) + 24, (201 + 2**40).to_bytes(8, "little")))
    assert len(read.entries) == SLOTS - 1 and read.entries.seq[-1] == SLOTS + 99 and "1 of its" in read.damage


def test_a_cut_journal_gives_what_is_left(journal):
    read = read_journal(journal[: slot_at(150) + 5])
    assert len(read.entries) == 151 and "cut off" in read.damage


def test_a_journal_that_its_process_did_not_live_to_finish_is_not_damaged(tmp_path):
    journal = Journal(str(tmp_path), {"process": "p", "monotonic_ns": 1, "rank": None})
    read = read_journal(Path(journal.path).read_bytes()[:8192])
    assert len(read.entries) == 0 and read.damage is None


def test_a_newer_journal_asks_for_an_upgrade(journal):
    with pytest.raises(TraceError, match="upgrade"):
        read_journal(overwritten(journal, len(schema.JOURNAL_MAGIC), b"\3"))


@given(at=st.integers(0, 100) | st.integers(4000, 5000), patch=st.binary(max_size=40), size=st.integers(0, 9000))
def test_damage_to_a_journal_is_refused_or_left_out(journal, at, patch, size):
    try:
        read = read_journal(overwritten(journal[:size], at, patch))
    except (ValueError, TraceError):
        return
    assert read.process == "p" and (np.diff(read.entries.seq) > 0).all() and (read.entries.duration_ns >= -1).all()


@given(st.lists(st.text(st.characters(), max_size=30), min_size=1, max_size=8), st.sampled_from([1, 40, 2000]))
def test_the_cells_give_the_newest_labels_and_never_a_wrong_one(pieces, stretch):
    labels = Labels(memoryview(bytearray(BYTES)))
    texts = [f"{lap} {piece * stretch}" for lap in range(30) for piece in pieces]
    written = {labels.number_of(text): text[:LONGEST_TEXT] for text in texts}
    read = unpack_labels(bytes(labels.cells))
    assert read.items() <= written.items() and set(sorted(written)[-20:]) <= set(read)


@given(st.binary(max_size=300))
def test_junk_in_the_cells_is_no_label(junk):
    assert unpack_labels(junk) == {}


@given(st.integers(0, 200), st.sampled_from(["count", "widths", "planes"]), JUNK)
def test_a_compressed_batch_comes_back_or_is_reported(gap, field, junk):
    rows = [[seq, seq % 4, seq % 7, 9, seq * 10**7 + seq % 3 * gap, seq % 5 * 10**6, 1] for seq in range(300)]
    assert "planes" in batch(rows) and rows_of(decode_records([], [batch(rows)])[0]) == rows
    decoded, faults = decode_records([], [{**batch(rows), field: junk}])
    assert (rows_of(decoded), len(faults)) in [([], 1), (rows, 0)]
