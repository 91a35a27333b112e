"""Logs of a recorder that lost its folder, met a full disk, or stopped."""

import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace import schema
from graphtrace.schema.labels import pack_label
from tests.read.logs import Log, causes, contents, gaps
from tests.support import graphtrace_cli

CODE = "# AOT ID: ['0_inference']\n# f"
CODE_MD5 = hashlib.md5(CODE.encode()).hexdigest()


def first_log():
    log = Log().recorded("p").compile().graph(code_md5=CODE_MD5, time_ns=9 * 10**6)
    return log.note("label", label=0, text="eval").entries(range(5)).entries([5], schema.KIND_MARK)


def log_after_removal(stamp="0301 11:54:00"):
    log = Log(stamp=stamp).recorded("p").note("notice", cause="log-removed", message="the log was removed")
    log.add("inductor_output_code", payload=CODE)
    log.graph(code_md5=CODE_MD5, time_ns=9 * 10**6, function="f", filename="/src/train.py", line=7)
    log.note("label", label=0, text="eval").entries([4]).entries([5], schema.KIND_MARK).entries(range(6, 9))
    return log.note("end", time_ns=9000, error=None, entries=9)


def load(log, folder):
    return graphtrace.load_trace(log.write(folder / "a.log"))


def test_a_log_that_was_begun_after_the_folder_was_removed(tmp_path):
    trace = load(log_after_removal(), tmp_path)
    (rank,) = trace.ranks.values()
    assert (sorted(causes(trace)), gaps(trace), rank.ended) == (["gap", "log-removed"], [(0, 4)], True)
    assert [(e.graph.function, e.graph.filename, e.graph.line) for e in rank.executions] == [
        ("f", "/src/train.py", 7)
    ] * 4
    assert [(c.function, c.status, c.spans) for c in rank.compiles] == [("f", "unknown", [])]
    assert rank.graphs[0].dumps["output_code"].text == CODE and [mark.label for mark in rank.marks] == ["eval"]
    assert rank.start_ns == first_log().process["wall_ns"] and graphtrace.diagnose(trace).findings == []


@pytest.mark.parametrize("compile_id", ["0/0", None])
def test_a_repeated_graph_is_named_as_its_compile_would_name_it(compile_id, tmp_path):
    place = {"function": "torch_dynamo_resume_in_f_at_9", "filename": "/src/train.py", "line": None}
    log = Log().recorded("p").note("graph", graph="graph_0", compile_id=compile_id, **place)
    assert load(log, tmp_path).ranks[0].graphs[0].label == "f after line 9"


@pytest.mark.parametrize("stamp", ["0301 10:00:30", "0301 11:54:00"])
def test_a_log_that_was_only_moved_joins_the_new_one(stamp, tmp_path):
    first_log().write(tmp_path / "moved" / "z.log")
    log_after_removal(stamp).write(tmp_path / "a.log")
    whole = first_log().entries(range(6, 9)).note("end", time_ns=9000, error=None)
    (trace,) = graphtrace.load_runs(tmp_path)
    rank = trace.ranks[0]
    assert contents(trace) == contents(load(whole, tmp_path / "whole"))
    assert (trace.problems, rank.gaps, rank.dumps, len(rank.marks), len(rank.processes)) == ([], [], {}, 1, 1)


@given(st.randoms(use_true_random=True))
def test_records_that_are_cut_repeated_and_out_of_order(tmp_path_factory, random):
    log = Log().recorded("p").compile()
    start = len(log.lines)
    log.graph(code_md5=CODE_MD5).note("label", label=0, text="eval").entries([0, 1, 2]).entries([3], schema.KIND_MARK)
    single = '{"graph": "graph_0", "process": "p", "seq": 4, "thread": 1, "start_ns": 4000, "duration_ns": 500, "outcome": "returned"}'  # noqa: E501
    log.entries([5, 6]).artifact(schema.EXECUTION, single, "json")
    folder = tmp_path_factory.mktemp("full_disk")
    expected = contents(load(log, folder))
    records = [*log.lines[start:-2], "\n".join(log.lines[-2:])]
    cut = [record[: random.randrange(len(record))] for record in random.choices(records, k=2)]
    written = records + random.choices(records, k=3) + cut
    random.shuffle(written)
    log.lines[start:] = written
    trace = load(log, folder)
    assert contents(trace) == expected and not trace.ranks[0].gaps
    assert [(mark.label, mark.index) for mark in trace.ranks[0].marks] == [("eval", 3)]


def test_a_graph_record_that_comes_after_a_reset_goes_to_its_own_compile(tmp_path):
    log = Log().recorded("p").compile()
    log.stamp = "0301 10:00:01"
    log.lines += [line for line in Log(stamp=log.stamp).compile().lines if '"str"' not in line]
    log.graph(0, code_md5=CODE_MD5, time_ns=5 * 10**8).graph(1, code_md5=CODE_MD5, time_ns=15 * 10**8)
    compiles = load(log, tmp_path).ranks[0].compiles
    assert [[graph.name for graph in compile.graphs] for compile in compiles] == [["graph_0"], ["graph_1"]]


def test_a_mark_whose_text_is_lost_stays(tmp_path):
    trace = load(first_log().entries([6], schema.KIND_MARK, number=1), tmp_path)
    assert [(mark.label, mark.index) for mark in trace.ranks[0].marks] == [("eval", 5), ("mark 1 (text missing)", 5)]


def test_the_journal_can_hold_a_text_that_the_log_lacks(tmp_path):
    log = first_log().entries([6], schema.KIND_MARK, number=1)
    journal = log.write_journal(tmp_path, range(5))
    journal.write_bytes(journal.read_bytes() + pack_label(1, "saving \ud800"))
    assert [mark.label for mark in load(log, tmp_path).ranks[0].marks] == ["eval", "saving \\ud800"]


@pytest.mark.parametrize(
    ("notice", "made", "expected_gaps", "expected_causes"),
    [
        (None, 6, [], []),
        (None, 10, [(5, 4)], ["gap"]),
        ("recorder-stopped", None, [(5, None)], ["recorder-stopped"]),
        ("entries-lost", None, [(5, None)], ["entries-lost"]),
        ("entries-lost", 8, [(5, 2)], ["gap", "entries-lost"]),
        ("from-the-future", 6, [], ["from-the-future"]),
    ],
)
def test_a_trace_that_is_not_whole_says_so(notice, made, expected_gaps, expected_causes, tmp_path):
    log = first_log()
    if notice:
        log.note("notice", cause=notice, message="something is lost")
    if made:
        log.note("end", time_ns=9000, error=None, entries=made)
    trace = load(log, tmp_path)
    assert (gaps(trace), causes(trace)) == (expected_gaps, expected_causes)


def test_the_journal_can_hold_the_end_that_the_log_lacks(tmp_path):
    log = first_log().note("end", time_ns=9000, error=None, entries=10)
    log.write_journal(tmp_path, range(6, 10))
    assert gaps(load(log, tmp_path)) == []


@pytest.mark.parametrize("command", [["check"], ["order"], ["render", "-o", "out.html"], ["export", "-o", "out.csv"]])
def test_commands_take_gaps_at_both_ends(command, tmp_path):
    log_after_removal().note("notice", cause="recorder-stopped", message="it stopped").write(tmp_path / "a.log")
    result = graphtrace_cli(*command, "a.log", cwd=tmp_path)
    assert result.returncode == 0 and "[recorder-stopped]" in result.stderr, result.stderr
