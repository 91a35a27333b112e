"""Ranks that workers have built and packed give what `load_trace` gives."""

import hashlib
import json
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import graphtrace
from graphtrace import _cores, _recomputed, cli
from graphtrace.read import workers
from graphtrace.read.load import load_sparingly
from graphtrace.read.log import file as log_file
from graphtrace.read.summaries import rebuilding
from graphtrace.read.summaries.packed import PackedColumn, PackedTimeline
from tests.read.logs import Log, contents
from tests.support import SAMPLES

SAMPLE_NAMES = sorted(path.name for path in SAMPLES.iterdir() if path.is_dir())
OTHER_OUTPUT = b"starting\n" * 1000
CODE = "# AOT ID: ['0_inference']\n# f"


@pytest.fixture
def as_if_large(monkeypatch):
    """Workers, forks for the analysis, and columns that are forgotten at once."""
    monkeypatch.setattr(workers, "_PARALLEL_BYTES", 0)
    monkeypatch.setattr(_cores, "_FEWEST_ITEMS", 2)
    monkeypatch.setattr(_recomputed, "_BUDGET_BYTES", 0)
    monkeypatch.setattr(_recomputed, "_FEWEST_KEPT", 20)
    for module in (workers, _cores):
        monkeypatch.setattr(module, "usable_cores", lambda: 2)


@pytest.fixture
def reads(monkeypatch):
    """How often each file was opened for its records."""
    counts, members = Counter(), log_file.members
    monkeypatch.setattr(log_file, "members", lambda path, *rest: counts.update([path]) or members(path, *rest))
    return counts


def printed(capsys, *args):
    with pytest.raises(SystemExit):
        cli.main(list(map(str, args)))
    return capsys.readouterr().out


def summarised(*paths, run=None):
    with ThreadPoolExecutor(1) as executor:
        trace = load_sparingly(list(map(str, paths)), run, executor, None)
    assert all(isinstance(rank.timeline, PackedTimeline) for rank in trace.ranks.values())
    return trace


def all_of(trace):
    ranks = [
        (
            rank.processes,
            [(event.name, event.seq, event.start_ns, event.duration_ns, event.number) for event in rank.timeline],
            [(graph.cache, graph.fingerprint) for graph in rank.graphs],
            rank.stacks,
        )
        for rank in trace.ranks.values()
    ]
    return contents(trace), ranks, trace.problems, trace.files, trace.run, trace.run_count, trace.world_size


def rank_log(number, process=None, start_s=0, **facts):
    log = Log(100 + number, number, stamp=f"0301 10:{start_s // 60:02}:00")
    return log.recorded(process or f"p{number}", start_s, world_size=3, **facts)


@pytest.mark.parametrize("sample", SAMPLE_NAMES)
def test_check_gives_the_verdicts_of_diagnose_on_every_sample(sample, as_if_large, capsys):
    expected = graphtrace.diagnose(graphtrace.load_trace(SAMPLES / sample)).to_json()
    found = json.loads(printed(capsys, "check", "--json", "--keep-secrets", SAMPLES / sample))
    assert {key: found[key] for key in expected} == json.loads(json.dumps(expected))


@pytest.mark.parametrize("sample", SAMPLE_NAMES)
def test_every_sample_is_whole_after_one_reading_of_each_file(sample, reads):
    found = summarised(SAMPLES / sample)
    assert set(reads.values()) == {1}
    assert all_of(found) == all_of(graphtrace.load_trace(SAMPLES / sample))


@pytest.mark.parametrize("sample", ["hang", "straggler", "stuck_loader"])
def test_the_report_is_the_same(sample, as_if_large, capsys, tmp_path):
    graphtrace.render(graphtrace.load_trace(SAMPLES / sample), tmp_path / "whole.html", pictures=False)
    printed(capsys, "render", "--no-pictures", SAMPLES / sample, "-o", tmp_path / "packed.html")
    assert (tmp_path / "packed.html").read_bytes() == (tmp_path / "whole.html").read_bytes()


def test_a_rank_gets_the_code_that_only_another_has_logged(tmp_path, reads, monkeypatch):
    monkeypatch.setattr(rebuilding, "_RANKS_AT_ONCE", 1)
    code_md5 = hashlib.md5(CODE.encode()).hexdigest()
    for number in range(3):
        log = rank_log(number).compile(kinds=["inference"] if number == 1 else [])
        log.graph(code_md5=code_md5).entries(range(4)).write(tmp_path / f"rank_{number}.log")
    found = summarised(tmp_path)
    assert [rank.graphs[0].dumps["output_code"].text for rank in found.ranks.values()] == [CODE] * 3
    assert set(reads.values()) == {2}
    assert all_of(found) == all_of(graphtrace.load_trace(tmp_path))


def test_ranks_of_different_tasks_share_one_list_of_a_groups_members(as_if_large):
    trace = load_sparingly([str(SAMPLES / "stuck_loader")], None, None, None)
    first, *others = (rank.groups["0"].members for rank in trace.ranks.values())
    assert others and all(members is first for members in others)


def test_files_whose_names_and_heads_tell_nothing_still_come_together(tmp_path):
    for number in range(3):
        log = rank_log(number).compile().graph().entries(range(4))
        (tmp_path / f"{'abc'[number]}.txt").write_bytes(OTHER_OUTPUT + bytes(log))
        log.write_journal(tmp_path, range(2, 7))
    child = Log(300).recorded("child", parent="p1").compile("g").graph().entries([0])
    child.write(tmp_path / "child.log")
    found = summarised(tmp_path)
    assert [(len(rank.processes), len(rank.executions)) for rank in found.ranks.values()] == [(1, 7), (2, 8), (1, 7)]
    assert all_of(found) == all_of(graphtrace.load_trace(tmp_path))


def test_ranks_that_a_recorded_process_started_are_read_once(tmp_path, reads):
    Log(99).recorded("main").write(tmp_path / "main.log")
    for number in range(3):
        rank_log(number, parent="main").compile().graph().entries(range(4)).write(tmp_path / f"{number}.log")
    found = summarised(tmp_path)
    assert set(reads.values()) == {1}
    assert all_of(found) == all_of(graphtrace.load_trace(tmp_path))


@pytest.mark.parametrize("run", [None, 1, 2, 3, -2])
def test_each_run_of_a_folder_is_found_also_where_a_rank_missed_one(run, tmp_path):
    for job in range(3):
        for number in range(3 if job else 2):
            log = rank_log(number, f"p{job}{number}", 600 * job, job=f"job{job}")
            log.compile().graph().entries(range(job + 1)).write(tmp_path / f"rank_{number}_{job}.log")
    found = summarised(tmp_path, run=run)
    assert len(found.ranks[0].executions) == found.run
    assert all_of(found) == all_of(graphtrace.load_trace(tmp_path, run=run))


def test_a_log_that_is_gone_before_its_second_reading_is_named(tmp_path, monkeypatch):
    log = rank_log(0).compile().graph()
    (tmp_path / "a.txt").write_bytes(OTHER_OUTPUT + bytes(log))
    log.write_journal(tmp_path, range(3))
    read = workers.Workers.read
    monkeypatch.setattr(
        workers.Workers, "read", lambda self, files: (tmp_path / "a.txt").unlink(missing_ok=True) or read(self, files)
    )
    with pytest.raises(graphtrace.TraceError, match=r"a\.txt was replaced or removed"):
        summarised(tmp_path)


def test_a_pipe_is_read_once(tmp_path):
    out, into = os.pipe()
    os.write(into, bytes(rank_log(0).compile().graph().entries(range(4))))
    os.close(into)
    assert len(summarised(f"/dev/fd/{out}").ranks[0].executions) == 4
    os.close(out)


@given(st.sampled_from(["u1", "i4", "i8"]).flatmap(lambda kind: arrays(kind, st.integers(0, 40))), st.booleans())
def test_any_column_comes_back(column, as_differences):
    unpacked = PackedColumn.of(column, as_differences).unpacked()
    assert unpacked.dtype == column.dtype and np.array_equal(unpacked, column)
