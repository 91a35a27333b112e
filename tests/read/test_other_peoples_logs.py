"""Logs from two years of PyTorch, and agreement with tlparse."""

import json
import lzma
import re
import subprocess
import sys
from pathlib import Path

import pytest

import graphtrace
from tests.support import PUBLIC_LOGS, SAMPLES

PUBLIC = sorted(path for pattern in ("*.log", "*.txt") for path in PUBLIC_LOGS.rglob(pattern))
OWN = sorted(SAMPLES.glob("*/*.log*"))


def label(path):
    return f"{path.parent.name}/{path.name[:40]}"


def plain(text):
    """tlparse reformats JSON, and wraps some dumps in HTML."""
    try:
        return json.dumps(json.loads(text), sort_keys=True)
    except ValueError:
        return text.strip()


@pytest.mark.parametrize("log", PUBLIC + OWN, ids=label)
def test_the_same_compile_ids_as_tlparse_and_all_its_dumps(log, tmp_path):
    if log.suffix == ".xz":
        (tmp_path / log.stem).write_bytes(lzma.decompress(log.read_bytes()))
        log = tmp_path / log.stem
    out = tmp_path / "out"
    tlparse = Path(sys.executable).with_name("tlparse")
    subprocess.run([tlparse, log, "-o", out, "--no-browser", "--plain-text"], check=True, capture_output=True)
    (rank,) = graphtrace.load_trace(log).ranks.values()

    listed = json.loads((out / "compile_directory.json").read_text())
    ids = {re.sub(r"_\d+$|/-", "", key.strip("[]")) for key in listed} - {"-", "unknown"}
    assert {str(compile.compile_id) for compile in rank.compiles} == ids

    ours = {plain(dump.text) for holder in (rank, *rank.compiles) for dump in holder.dumps.values()}
    theirs = [
        path for path in out.glob("*/*") if path.suffix in (".txt", ".json", ".cpp") and path.parent.name != "payloads"
    ]
    executions = [path for path in theirs if path.name.startswith("inductor_graph_execution")]
    assert len(executions) == len(rank.executions)
    # Lines that lost their tab end a payload for tlparse, so it can have less of a dump than we do.
    for text in (plain(path.read_bytes().decode()) for path in set(theirs) - set(executions)):
        assert text in ours or any(own.startswith(text) for own in ours), text[:200]


@pytest.mark.parametrize("log", PUBLIC, ids=label)
def test_every_public_log_renders(log, tmp_path):
    graphtrace.render(graphtrace.load_trace(log), tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8").lower().startswith("<!doctype html>")


def test_pytorchs_first_execution_records(public_logs):
    trace = graphtrace.load_trace(public_logs / "single_execution_records")
    executions = trace.ranks[1].executions
    assert [str(execution.graph.compile_id) for execution in executions] == ["0/0", "0/1", "0/1", "0/0", "0/1", "0/0"]
    assert [problem.cause for problem in trace.problems] == ["rank-disagrees", "missing-ranks"]


def test_an_id_that_is_used_again_is_another_compile(public_logs):
    graphs = graphtrace.load_trace(public_logs / "cache_hit_miss.log").ranks[0].graphs
    assert [(graph.function, graph.cache) for graph in graphs] == [("fn", "miss"), ("fn", "hit"), ("fn2", "miss")]


def test_export_and_aotinductor(public_logs):
    exported = graphtrace.load_trace(public_logs / "export.log").ranks[0]
    assert exported.compiles == [] and "exported_program" in exported.dumps
    assert [event.location.line for event in exported.events if event.kind == "data-dependent"] == [279]
    (graph,) = graphtrace.load_trace(public_logs / "inductor_provenance_aot_cuda_log.txt").ranks[0].graphs
    assert (graph.compile_id, graph.dumps["output_code"].language, graph.on_accelerator) == (None, "cpp", True)


def test_gpu_ranks_have_equal_fingerprints(public_logs):
    first, second = graphtrace.load_trace(public_logs / "two_gpu_ranks").ranks.values()
    assert [graph.fingerprint for graph in first.graphs] == [graph.fingerprint for graph in second.graphs]
    assert len({graph.fingerprint for graph in first.graphs}) == 2
