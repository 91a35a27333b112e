import csv
import json
from collections import defaultdict

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace.report.folding import folds
from tests.read.logs import TWO_RANKS, Log
from tests.support import SAMPLES, graphtrace_cli

HANG = SAMPLES / "hang"
REPEATS = st.lists(st.tuples(st.lists(st.integers(0, 3), min_size=1, max_size=5), st.integers(1, 6)), max_size=6)


def exported(path, form, tmp_path):
    result = graphtrace_cli("export", path, "-o", tmp_path / "out", "--format", form)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    return (tmp_path / "out").read_text()


@given(REPEATS, st.sets(st.integers(0, 100)))
def test_folding_loses_nothing(repeats, good_starts):
    symbols = [symbol for body, count in repeats for symbol in body * count]
    found = list(folds(np.array(symbols, np.int64), 0, len(symbols), np.array(sorted(good_starts), np.int64)))
    assert [s for fold in found for s in symbols[fold.start : fold.start + fold.period] * fold.count] == symbols


def test_folding_takes_the_step_over_the_layer():
    step = [0] * 12 + [1] + [2] * 12
    (fold,) = folds(np.array(step * 1000), 0, 25_000, np.array([], np.int64))
    assert (fold.period, fold.count) == (25, 1000)


def test_order_folds_steps_and_joins_ranks_that_agree():
    others, odd = graphtrace_cli("order", HANG).stdout.strip().split("\n\n")
    assert others.startswith("ranks 0, 2: 19 executions") and "3 times:" in others
    assert others.split("\n")[-1].split()[1] == "sync_loss" and others.endswith("never returned")
    assert odd.startswith("rank 1:") and odd.split("\n")[-1].split()[1] == "gather_stats"


def test_order_of_a_log_without_one_says_how_to_record_and_escapes_names(tmp_path):
    printed = graphtrace_cli("order", Log().compile("f\x1b[2J").write(tmp_path / "a.log")).stdout
    assert "Install graphtrace" in printed and "f\\x1b[2J" in printed and "\x1b" not in printed


def test_json_csv_jsonl_and_columns_agree(tmp_path):
    trace = graphtrace.load_trace(HANG)
    rows = [
        row
        for rank in json.loads(graphtrace_cli("order", "--json", HANG).stdout)["ranks"]
        for row in rank["executions"]
    ]
    executions = [execution for rank in trace.ranks.values() for execution in rank.executions]
    assert [(row["graph"], row["start_ns"], row["duration_ns"], row["outcome"]) for row in rows] == [
        (e.graph.name, e.start_ns, e.duration_ns, e.outcome) for e in executions
    ]
    assert (rows[-1]["rank"], rows[-1]["step"], rows[-1]["index"]) == (2, 5, 18)
    assert [json.loads(line) for line in exported(HANG, "jsonl", tmp_path).splitlines()] == rows
    as_text = [{name: "" if value is None else str(value) for name, value in row.items()} for row in rows]
    assert list(csv.DictReader(exported(HANG, "csv", tmp_path).splitlines())) == as_text
    frame = pandas.DataFrame(trace.ranks[0].executions.to_columns())
    assert frame["start_ns"].tolist() == [row["start_ns"] for row in rows[:19]]
    assert frame["duration_ns"].isna().tolist() == [False] * 18 + [True]
    assert frame.groupby("function")["duration_ns"].mean().dtype == float


def test_csv_cells_are_never_formulas(tmp_path):
    log = (
        Log()
        .compile("=SUM(A1)")
        .artifact("graph_execution", json.dumps({"graph_execution_order": [{"compile_id": "0/0"}]}))
    )
    (row,) = csv.DictReader(exported(log.write(tmp_path / "a.log"), "csv", tmp_path).splitlines())
    assert (row["function"], row["start_ns"]) == ("'=SUM(A1)", "")


@pytest.mark.parametrize(("sample", "kinds"), [("hang", {"finding"}), ("example", {"mark"})])
def test_perfetto_follows_the_trace_event_format(sample, kinds, tmp_path):
    events = json.loads(exported(SAMPLES / sample, "perfetto", tmp_path))["traceEvents"]
    trace = graphtrace.load_trace(SAMPLES / sample)
    assert {event.get("cat") for event in events} >= kinds | {"execution", "step", "compile", "compile phase"}
    assert sum(event.get("cat") == "execution" for event in events) == sum(
        len(r.executions) for r in trace.ranks.values()
    )
    named = {(event["pid"], event["tid"]) for event in events if event["name"] == "thread_name"}
    tracks = defaultdict(list)
    for event in (event for event in events if event["ph"] != "M"):
        assert event["ph"] in "Xi" and event["ts"] >= 0 and (event["pid"], event["tid"]) in named
        if event["ph"] == "X":
            start = round(event["ts"] * 1000)
            tracks[event["tid"]].append((start, -(start + round(event["dur"] * 1000))))
    for slices in tracks.values():
        ends = []
        for start, end in ((start, -negated) for start, negated in sorted(slices)):
            ends = [other for other in ends if other > start]
            assert start <= end <= min(ends, default=end), "slices of a track must nest"
            ends.append(end)


def test_records_as_json_lines(tmp_path):
    rows = [json.loads(line) for line in exported(TWO_RANKS, "records", tmp_path).split("\n")[:-1]]
    assert len(rows) == sum(log.read_bytes().count(b"\nV") + 1 for log in TWO_RANKS.glob("*.log"))
    code = next(row for row in rows if row["rank"] == 1 and "inductor_output_code" in row["record"])
    assert code["payload"] == graphtrace.load_trace(TWO_RANKS).ranks[1].graphs[0].dumps["output_code"].text


def test_an_input_is_never_overwritten(tmp_path):
    log = Log().compile().write(tmp_path / "a.log")
    (tmp_path / "link").symlink_to(log)
    for output in (log, tmp_path / "link"):
        result = graphtrace_cli("export", log, "-o", output)
        assert result.returncode == 2 and "one of the inputs" in result.stderr
    assert log.read_bytes() == bytes(Log().compile())
