"""Records that are taken by the hundred give what they give one by one, whatever has happened to the log."""

import json
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphtrace
from graphtrace import schema
from graphtrace.read.events.singles import parse_singles
from graphtrace.read.log import split
from graphtrace.read.log.segment_builder import SegmentBuilder
from graphtrace.record.batches import single_record
from tests.read.logs import Log, contents

ROW = [7, schema.KIND_EXECUTION, 3, 21, 10**12, 500, schema.RETURNED]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("stretches") / "a.log"


@cache
def log():
    made = Log(rank=0).recorded("p12").compile().graph()
    for seq in range(0, 60, 2):
        event = {"name": "dynamo", "ph": "BE"[seq // 2 % 2], "ts": 1_772_359_200e6 + seq}
        for _ in range(3 if seq < 20 else 0):
            made.add("chromium_event", payload=json.dumps(event, indent=2))
        single = json.dumps(single_record("p12", [seq, 0, 0, 1, 1000 * seq, 500, schema.RETURNED]))
        made.artifact(schema.EXECUTION, single, "json", rank=...).entries([seq + 1])
    return bytes(made.note("end", entries=60))


def read(path):
    trace = graphtrace.load_trace(path)
    return contents(trace), {problem.cause for problem in trace.problems}


def read_one_by_one(path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(split, "find_stretches", lambda *_: ())
        return read(path)


def test_most_records_of_a_sound_log_are_taken_in_stretches(scratch, monkeypatch):
    scratch.write_bytes(log())
    expected, single, add = read_one_by_one(scratch), [], SegmentBuilder.add
    monkeypatch.setattr(SegmentBuilder, "add", lambda self, *record: single.append(record) or add(self, *record))
    assert read(scratch) == expected and len(expected[0][0]["executions"]) == 60
    assert len(single) < 15


@settings(max_examples=150)
@given(st.randoms(use_true_random=True))
def test_damage_among_the_executions_is_met_alike(scratch, random):
    at = random.randrange(log().rindex(b"chromium_event") + 400, len(log()))
    junk = random.choice([b"", b"7", b"\n", b"\n\t", b"]", b"\r\n", b'"', b"\nother output\n"])
    scratch.write_bytes(log()[:at] + junk + log()[at + random.choice([0, 1, 1, 300]) :])
    assert read(scratch) == read_one_by_one(scratch)


@pytest.mark.parametrize(
    "change", [{"process": "p21"}, {"seq": -1}, {"seq": 2**70}, {"thread": 1.5}, {"graph": "graph_"}, {"outcome": "x"}]
)
def test_one_odd_single_record_sends_all_the_long_way(change):
    texts = [json.dumps(single_record("p12", ROW) | each).encode() for each in ({}, change, {})]
    assert parse_singles(texts, "p12") is None


@pytest.mark.parametrize("outcome", [schema.RETURNED, schema.RAISED, schema.OPEN])
def test_single_records_of_any_outcome_come_back(outcome):
    row = [*ROW[:5], -1 if outcome == schema.OPEN else 500, outcome]
    entries = parse_singles([json.dumps(single_record("p12", each)).encode() for each in (ROW, row)], "p12")
    assert [[int(getattr(entries, name)[n]) for name in schema.COLUMNS] for n in range(2)] == [ROW, row]
