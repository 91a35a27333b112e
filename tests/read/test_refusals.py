"""Unusable input gets one line that says what it is and what to do."""

import gzip
import json
import tracemalloc

import pytest

import graphtrace
from graphtrace.read import limits
from tests.read.logs import ONE_PROCESS, Log, causes
from tests.support import graphtrace_cli

TORCH_LOGS = b"V0301 10:00:00.000000 12 torch/_dynamo/output_graph.py:9] [0/0] [__graph_code] TRACED GRAPH\n"
MISTAKES = {
    "does not exist": None,
    "is empty": {},
    "is empty; copy it again": {"dedicated_log_torch_trace_a.log": b""},
    "holds no TORCH_TRACE log": {"notes.txt": b"hello"},
    "is a profiler trace": {"a.json.gz": gzip.compress(json.dumps({"traceEvents": []}).encode())},
    "is plain TORCH_LOGS": {"out.txt": TORCH_LOGS},
    "is a finished report": {"report.html": b"<!DOCTYPE html>"},
    "upgrade graphtrace": {"a.log": bytes(Log().recorded("p", format=99).compile())},
    "is a 7z file": {"a.7z": b"7z\xbc\xaf\x27\x1c\0\0"},
    "damaged zip": {"a.zip": b"PK\x03\x04 and no more"},
}


@pytest.mark.parametrize("words", MISTAKES)
def test_one_line_and_exit_2(words, tmp_path):
    folder = tmp_path / "t"
    if MISTAKES[words] is not None:
        folder.mkdir()
        for name, data in MISTAKES[words].items():
            (folder / name).write_bytes(data)
    result = graphtrace_cli("order", folder)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr


@pytest.mark.parametrize(
    "args", [["order"], ["nonsense"], ["order", ONE_PROCESS, "--run", "x"], ["export", ONE_PROCESS]]
)
def test_bad_arguments(args):
    result = graphtrace_cli(*args)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1) and "--help" in result.stderr


def test_a_line_past_the_limit_is_skipped_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 2 * limits.MIB)
    first = bytes(Log().compile("before"))
    (tmp_path / "a.log").write_bytes(
        first + b"x" * (40 * limits.MIB) + b"\n" + bytes(Log(stamp="0301 10:00:09").compile("after", 1))
    )
    tracemalloc.start()
    trace = graphtrace.load_trace(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [(problem.cause, problem.line) for problem in trace.problems] == [("line-too-long", first.count(b"\n") + 1)]
    assert [compile.function for compile in trace.ranks[0].compiles] == ["before", "after"]
    assert peak < 20 * limits.MIB


@pytest.mark.parametrize("first", [b"0", b"NaN"])
def test_deep_json(first, tmp_path):
    deep = b'V0301 10:00:00.000000 100 a.py:1] {"x": [' + first + b", " + b"[" * 200_000 + b"]" * 200_001 + b"}\n"
    (tmp_path / "a.log").write_bytes(deep + bytes(Log().compile()))
    trace = graphtrace.load_trace(tmp_path)
    assert (causes(trace), len(trace.ranks[0].compiles)) == (["json-too-deep"], 1)


def test_archives_nested_too_deep(tmp_path):
    data = bytes(Log().compile())
    for _ in range(limits.NESTING):
        data = gzip.compress(data)
    (tmp_path / "deep").write_bytes(data)
    assert len(graphtrace.load_trace(tmp_path).ranks[0].compiles) == 1
    (tmp_path / "deep").write_bytes(gzip.compress(data))
    with pytest.raises(graphtrace.TraceError, match="nests archives"):
        graphtrace.load_trace(tmp_path)


@pytest.mark.parametrize("filling", [b"\0", b"\n", b"a"])
def test_a_bomb(filling, tmp_path):
    (tmp_path / "bomb").write_bytes(gzip.compress(gzip.compress(filling * (16 * limits.MIB)) * 1000))
    with pytest.raises(graphtrace.TraceError, match=r"expands to more than|has a line over"):
        graphtrace.load_trace(tmp_path)


def test_a_dangling_link_is_reported_and_a_loop_is_survived(tmp_path):
    Log().compile().write(tmp_path / "a.log")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "b.log").symlink_to(tmp_path / "gone")
    assert causes(graphtrace.load_trace(tmp_path)) == ["unreadable"]
