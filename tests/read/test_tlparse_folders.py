"""Folders that the real tlparse wrote, as people attach them to bug reports."""

import json
import lzma
import random
import shutil

import pytest

import graphtrace
from graphtrace.read.log.raw import raw_records
from tests.read.logs import causes, order_of
from tests.record.helpers import tlparse
from tests.support import SAMPLES


def made_by_tlparse(logs, folder, *options):
    """Without raw.log."""
    assert tlparse(*options, "-o", folder, logs).returncode == 0
    for log in folder.rglob("raw.log"):
        log.unlink()
    return folder


def plain_logs(sample, folder):
    folder.mkdir()
    for file in (SAMPLES / sample).glob("*.log*"):
        data = file.read_bytes()
        (folder / file.name.removesuffix(".xz")).write_bytes(lzma.decompress(data) if file.suffix == ".xz" else data)
    return folder


def dump_values(dumps):
    def value(dump):
        try:
            return json.loads(dump.text) if dump.language == "json" else dump.text
        except ValueError:
            return [json.loads(line) for line in dump.text.splitlines()]

    return {key: value(dump) for key, dump in dumps.items()}


def facts(trace):
    ranks = {
        number: (
            [(c.compile_id, c.function, c.status, c.phases, c.stack, c.events) for c in rank.compiles],
            [(g.name, g.function, g.kind, g.cache, g.fingerprint) for g in rank.graphs],
            [dump_values(owner.dumps) for owner in (rank, *rank.compiles, *rank.graphs)],
            order_of(rank),
            rank.compile_phases(),
        )
        for number, rank in trace.ranks.items()
    }
    return ranks, trace.run_count, [finding.message for finding in graphtrace.diagnose(trace).findings]


@pytest.fixture(scope="module")
def two_ranks(tmp_path_factory):
    home = tmp_path_factory.mktemp("tlparse")
    return made_by_tlparse(plain_logs("two_ranks", home / "logs"), home / "tl_out", "--all-ranks-html")


@pytest.fixture
def one_rank(two_ranks, tmp_path):
    return shutil.copytree(two_ranks / "rank_0", tmp_path / "tl_out")


@pytest.mark.parametrize("form", [None, "zip", "gztar"])
def test_all_ranks_give_what_their_logs_do(two_ranks, form, tmp_path):
    path = shutil.make_archive(tmp_path / "report", form, two_ranks.parent, "tl_out") if form else two_ranks
    trace = graphtrace.load_trace(path)
    assert trace.problems == []
    assert facts(trace) == facts(graphtrace.load_trace(SAMPLES / "two_ranks"))
    assert sum("dynamo_start" in each["record"] for each in raw_records(trace)) == 4


@pytest.mark.parametrize("sample", ["recompiles", "example"])
def test_one_process_gives_what_its_log_does(sample, tmp_path):
    (log,) = plain_logs(sample, tmp_path / "logs").iterdir()
    folder = made_by_tlparse(log, tmp_path / "tl_out")
    assert facts(graphtrace.load_trace(folder)) == facts(graphtrace.load_trace(log))


@pytest.mark.parametrize("name", ["cache_hit_miss.log", "comp_failure.log", "inductor_provenance_aot_cuda_log.txt"])
def test_other_peoples_folders_give_what_their_logs_do(public_logs, name, tmp_path):
    folder = made_by_tlparse(public_logs / name, tmp_path / "tl_out")
    assert facts(graphtrace.load_trace(folder / "raw.jsonl")) == facts(graphtrace.load_trace(public_logs / name))


def test_the_log_wins_over_its_folder_unless_it_is_cut(two_ranks, one_rank):
    (log,) = (two_ranks.parent / "logs").glob("*rank_0*")
    whole = facts(graphtrace.load_trace(log))
    shutil.rmtree(one_rank / "payloads")
    trace = graphtrace.load_trace(one_rank, log)
    assert (facts(trace), causes(trace)) == (whole, ["missing-ranks"])
    text = log.read_bytes()
    (one_rank / "raw.log").write_bytes(text[: text.index(b"\nV", len(text) // 2) + 1])
    assert order_of(graphtrace.load_trace(one_rank).ranks[0]) == whole[0][0][3]


def test_what_is_missing_is_said(one_rank):
    shutil.rmtree(one_rank / "payloads")
    (one_rank / "chromium_events.json").unlink()
    trace = graphtrace.load_trace(one_rank)
    assert causes(trace) == ["missing-compile-events", "missing-dumps", "missing-ranks"]
    assert "2 dumps that its folder lacks (inductor_output_code)" in trace.problems[1].message
    assert [graph.function for graph in trace.ranks[0].graphs] == ["encode", "reduce"]


@pytest.mark.parametrize("seed", range(8))
def test_any_files_can_be_missing(one_rank, seed, tmp_path):
    files = sorted(file for file in one_rank.glob("*/*") if file.suffix != ".html")
    for file in random.Random(seed).sample(files, len(files) * (seed + 1) // 8):
        file.unlink()
    trace = graphtrace.load_trace(one_rank)
    assert "missing-dumps" in causes(trace)
    assert len(trace.ranks[0].compiles) == 2
    graphtrace.render(trace, tmp_path / "report.html")


@pytest.mark.parametrize("way", ["parent", "absolute", "link"])
def test_no_file_outside_the_folder_is_read(one_rank, way, tmp_path):
    (private := tmp_path / "private.txt").write_text("not for the report")
    (one_rank / "link.txt").symlink_to(private)
    name = {"parent": "../private.txt", "absolute": str(private), "link": "link.txt"}[way]
    records = one_rank / "raw.jsonl"
    records.write_text(records.read_text().replace("-_0_0_0/dynamo_output_graph_1.txt", name))
    trace = graphtrace.load_trace(one_rank)
    assert trace.ranks[0].compiles[0].dumps["dynamo_graph"].text == ""
    assert "missing-dumps" in causes(trace)


def test_a_folder_without_its_records_is_called_by_its_name(one_rank):
    (one_rank / "raw.jsonl").unlink()
    with pytest.raises(graphtrace.TraceError, match="a folder that tlparse wrote, which cannot be read without"):
        graphtrace.load_trace(one_rank)


def test_records_that_cannot_be_read_are_reported(one_rank):
    records = one_rank / "raw.jsonl"
    text = records.read_text()
    records.write_text(text[: len(text) // 2])
    assert "bad-record" in causes(graphtrace.load_trace(one_rank))
    records.write_text(text.replace('"timestamp":"', '"timestamp":"on '))
    with pytest.raises(graphtrace.TraceError, match="is cut, or is no record"):
        graphtrace.load_trace(one_rank)
