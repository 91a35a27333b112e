"""Which files count as a trace's own."""

import gzip
import lzma
import os
import shutil
from pathlib import Path

import pytest

import graphtrace
from tests.read.logs import ONE_PROCESS, Log, causes, contents
from tests.support import SAMPLES, graphtrace_cli

OUTPUTS = [
    ["render", ".", "-o", "report.html"],
    ["render", ".", "-o", "dedicated_log_torch_trace.html"],
    ["diff", ".", ".", "-o", "diff.html"],
    *(["export", ".", "--format", form, "-o", f"{form}.log"] for form in ("perfetto", "csv", "jsonl", "records")),
    *(["draw", ".", "--filter", "loss", "--format", form, "-o", "."] for form in ("svg", "dot")),
    ["extract", ".", "--kernels", "-o", "."],
    *(["bench", ".", "--list", "-o", name] for name in ("bench.json", "bench.csv")),
]


def names(trace):
    return sorted(map(os.path.basename, trace.files))


def test_no_output_is_an_input(tmp_path):
    (log,) = (Path(shutil.copy(path, tmp_path)) for path in ONE_PROCESS.iterdir())
    for command in [*OUTPUTS, OUTPUTS[0]]:
        result = graphtrace_cli(*command, "--strict", cwd=tmp_path)
        assert result.returncode == 0, (command, result.stderr)
    # A mark, a name or a dump can quote a record, and so can any output.
    for output in (path for path in tmp_path.rglob("*") if path.is_file() and path != log):
        output.write_bytes(output.read_bytes() + b"\n" + bytes(Log().compile("quoted")))
    for paths in ([tmp_path], list(tmp_path.iterdir())):
        trace = graphtrace.load_trace(paths)
        assert (trace.files, trace.problems, trace.run_count) == ((str(log),), [], 1)
    assert contents(trace) == contents(graphtrace.load_trace(ONE_PROCESS))


@pytest.mark.parametrize("first_line", [b"name,count,loss", b'{"rank":0,"pid":7,"loss":1}', b'{"results": [1]}'])
def test_a_log_under_a_jobs_own_prints_is_no_output(first_line, tmp_path):
    (tmp_path / "job.out").write_bytes(first_line + b"\n" + bytes(Log().compile()))
    assert len(graphtrace.load_trace(tmp_path).ranks[0].compiles) == 1


def test_what_may_be_part_of_a_trace_is_an_input(tmp_path):
    whole = bytes(Log().compile())
    parts = {
        "any_name": whole,
        "dedicated_log_torch_trace_not_yet_written.log": b"",
        "graphtrace_0123.journal": b"",
        "cut": gzip.compress(whole)[:30],
        "node1.tar.gz.002": b"\1\0\2" * 9,
        "xab": b"\tthe middle of a dump\n",
    }
    others = {"train.py": b"import torch\n", "weights.bin": b"\1\0\2" * 9, "empty.html": b""}
    for name, data in (parts | others).items():
        (tmp_path / name).write_bytes(data)
    assert names(graphtrace.load_trace(tmp_path)) == sorted(parts)
    assert names(graphtrace.load_trace(tmp_path / "any_name", tmp_path / "train.py")) == ["any_name", "train.py"]


@pytest.mark.parametrize("plain", [(), (".log",), (".journal",)])
def test_a_named_log_brings_its_journal_however_either_is_compressed(plain, tmp_path):
    for path in (SAMPLES / "hang").iterdir():
        if path.stem.endswith(plain):
            (tmp_path / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
        else:
            shutil.copy(path, tmp_path)
    (log,) = tmp_path.glob("*rank_1*")
    trace = graphtrace.load_trace(log)
    assert (list(trace.ranks), causes(trace), len(trace.ranks[1].processes[0].files)) == ([1], ["missing-ranks"], 2)
    assert trace.ranks[1].last_seen_ns == graphtrace.load_trace(tmp_path).ranks[1].last_seen_ns


def test_a_damaged_journal_beside_a_named_log_is_reported(tmp_path):
    log = Log().recorded("p").graph().entries(range(3))
    journal = log.write_journal(tmp_path, range(3))
    journal.write_bytes(journal.read_bytes()[:-40])
    assert causes(graphtrace.load_trace(log.write(tmp_path / "a.log"))) == ["damaged-journal"]
