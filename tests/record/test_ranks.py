"""Jobs of several processes."""

import pytest

import graphtrace
from tests.record.helpers import SCRIPTS, python, records, runs_of, tlparse
from tests.support import job_environment


def process_records(folder):
    found = (envelope.get("graphtrace_process") for log in folder.glob("*.log") for envelope, _ in records(log))
    return list({process["process"]: process for process in found if process}.values())


@pytest.mark.parametrize("cache", ["cold", "warm"])
def test_ddps_split_graphs_share_a_compile_id_and_nothing_else(recorded, cache):
    for rank in graphtrace.load_trace(recorded("ddp", cache)).ranks.values():
        step = [execution.graph for execution in rank.executions[-8:]]
        assert len(set(step)) == 8 and len({graph.compile_id for graph in step}) == 1
        assert [graph.kind for graph in step] == ["forward"] * 4 + ["backward"] * 4
        assert all(graph.function and {"output_code", "post_grad_graph"} <= set(graph.dumps) for graph in step)


def test_ranks_that_compile_nothing_leave_their_rank_and_end_and_their_launcher_nothing(recorded):
    folder = recorded("nothing_compiled")
    first, second = processes = process_records(folder)
    assert sorted((process["rank"], process["world_size"]) for process in processes) == [(0, 2), (1, 2)]
    assert first["launcher"] == second["launcher"] is not None and first["job"] == second["job"] is not None
    assert all("_rank_" in path.name for path in folder.iterdir())
    assert [rank.ended for rank in graphtrace.load_trace(folder).ranks.values()] == [True, True]


def test_two_launches_differ_in_their_launcher(recorded):
    assert len({p["launcher"] for cache in ("cold", "warm") for p in process_records(recorded("ddp", cache))}) == 2


@pytest.mark.parametrize("method", ["spawn", "fork", "forkserver"])
def test_ranks_started_by_multiprocessing(method, tmp_path):
    python(SCRIPTS / "spawned.py", tmp_path / "store", method, env=job_environment(tmp_path / "trace"))
    [trace] = graphtrace.load_runs(tmp_path / "trace")
    assert {number: runs_of(rank) for number, rank in trace.ranks.items()} == {
        0: [("square", "returned", 2)],
        1: [("square", "returned", 3)],
    }
    assert all(rank.ended for rank in trace.ranks.values()) and not list(tmp_path.glob("trace/*.journal"))
    [starter] = [process for process in process_records(tmp_path / "trace") if process["rank"] is None]
    assert {process["parent"] for process in process_records(tmp_path / "trace")} == {None, starter["process"]}


@pytest.mark.parametrize("job", ["ddp", "hang", "nothing_compiled", "skipped_graph"])
def test_tlparse_is_as_content_as_without_our_records(recorded, job, tmp_path):
    for log in recorded(job).glob("*.log"):
        theirs = tmp_path / "theirs.log"
        theirs.write_text(
            "".join(text for text in log.read_text().replace("\nV", "\n\0V").split("\0") if is_theirs(text))
        )
        ours, without = (tlparse("--strict", "-o", tmp_path / "out", path) for path in (log, theirs))
        assert ours.returncode <= without.returncode, ours.stderr


def is_theirs(record):
    return " graphtrace:0] " not in record.partition("\n")[0]


@pytest.mark.parametrize(("job", "differs"), [("skipped_graph", True), ("config_drift", False)])
def test_tlparses_order_check_works_even_with_a_warm_cache(recorded, job, differs, tmp_path):
    assert tlparse("--all-ranks-html", "-o", tmp_path / "out", recorded(job, "warm")).returncode == 0
    page = (tmp_path / "out" / "index.html").read_text()
    assert "Graph Execution-Order" in page and ("order differs" in page.lower()) == differs
