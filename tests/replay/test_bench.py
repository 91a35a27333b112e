"""`graphtrace bench` on real recordings, with real compiles."""

import csv
import io
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

import graphtrace
from graphtrace.replay.results import load_results
from tests.replay.support import bench_rows, snapshot
from tests.support import JOBS, graphtrace_cli, job_environment

OPS = JOBS / "planted_ops.py"


@pytest.fixture(scope="module")
def gpt2(recorded, tmp_path_factory):
    """Run as from the shell that recorded it, with TORCH_TRACE still set."""
    trace, results = recorded("gpt2", "warm"), tmp_path_factory.mktemp("bench") / "results.json"
    before = snapshot(trace)
    rows = bench_rows(trace, "-o", results, trace=trace)
    return SimpleNamespace(trace=trace, rows=rows, results=results, untouched=snapshot(trace) == before)


@pytest.fixture(scope="module")
def assorted(recorded):
    rows = bench_rows(recorded("replayed"), "--filter", "[!cw]*")
    return {row["name"].removesuffix("_inference"): row for row in rows}


def test_forward_backward_and_optimizer_match_eager(gpt2):
    # test_extract shows that a cold trace gives the same scripts as this warm one.
    assert sorted(row["name"].rpartition("_")[2] for row in gpt2.rows) == [
        *["backward"] * 2,
        *["forward"] * 2,
        "inference",
    ]
    assert [(row["matches"], row["error"], row["notes"]) for row in gpt2.rows] == [(True, None, [])] * 5


def test_a_row_has_times_and_what_they_mean_for_a_step(gpt2):
    for row in gpt2.rows:
        times = row["times_ms"]
        assert list(times) == list(row["spread"]) == ["eager", "inductor"]
        assert (row["count"], row["calls"], row["calls_per_step"], row["device"]) == (1, 6, 1, "cpu")
        assert row["speedup"] == {"inductor": pytest.approx(times["eager"] / times["inductor"])}
        assert row["saved_ms_per_step"] == {"inductor": pytest.approx(times["eager"] - times["inductor"])}
    compiled = [row["times_ms"]["inductor"] for row in gpt2.rows]
    assert compiled == sorted(compiled, reverse=True)


def test_nothing_is_written_to_the_trace_folder(gpt2):
    assert gpt2.untouched


def test_saved_results_fit_the_graphs_of_another_run(gpt2, recorded):
    results = load_results(gpt2.results)
    graphs = graphtrace.load_trace(recorded("gpt2")).ranks[0].graphs
    assert sorted(results.for_graph(graph).name for graph in graphs) == sorted(row["name"] for row in gpt2.rows)


@pytest.mark.parametrize(
    "name", ["dynamic", "mutates", "looks_up_forward", "looks_up_backward", "branches", "reduces", "rectifies"]
)
def test_these_match_on_random_inputs(assorted, name):
    row = assorted[name]
    assert (row["matches"], row["error"]) == (True, None)
    assert not any("did not suit" in note for note in row["notes"])


@pytest.mark.parametrize(
    ("name", "reason"), [("drops_out", "random"), ("always_nan", "NaN"), ("scatters", "fake reduce_scatter")]
)
def test_these_are_timed_and_not_compared(assorted, name, reason):
    row = assorted[name]
    assert (row["matches"], row["error"], list(row["times_ms"])) == (None, None, ["eager", "inductor"])
    assert any(note.startswith("not compared") and reason in note for note in row["notes"])


def test_rows_say_what_was_assumed(assorted):
    assert "no communication was timed" in assorted["reduces"]["notes"][0]
    (note,) = assorted["dynamic"]["notes"]
    assert sorted(size.partition("=")[2] for size in note.split(", ")[1:]) == ["3", "5", "7"]


def test_a_planted_wrong_result_is_a_mismatch_under_every_fuser(recorded):
    fusers = ["unfused", "inductor", "max-autotune"]
    options = ["--filter", "rectifies", "--import", OPS, "--fusers", ",".join(fusers), "--csv"]
    done = graphtrace_cli("bench", recorded("replayed"), *options, env=job_environment(PLANT_FAULTS=1))
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    assert row["matches"] == "false"
    for fuser in fusers:
        assert float(row[f"{fuser}_ms"]) > 0
        assert f"mismatch under {fuser}: output 0 differs" in row["notes"]


def test_a_crash_and_a_hang_fail_their_own_rows(recorded):
    options = ["--filter", "custom", "--import", "planted_ops", "--fusers", "eager", "--timeout", 20]
    rows = bench_rows(recorded("replayed"), *options, PLANT_FAULTS=1, PYTHONPATH=os.path.relpath(JOBS))
    assert {row["name"]: (row["error"], list(row["times_ms"])) for row in rows} == {
        "custom_inference": (None, ["eager"]),
        "custom_crashes_inference": ("crashed (SIGKILL, perhaps out of memory) while running eager", []),
        "custom_hangs_inference": ("timed out after 20 s while running eager", []),
    }


def test_kernels_run_and_their_results_find_their_calls(recorded, tmp_path):
    trace = recorded("replayed")
    rows = bench_rows(trace, "--kernels", "--filter", "[dlm]*_*e", "-o", tmp_path / "kernels.json")
    assert {row["graph"]: (row["matches"], row["error"]) for row in rows} == {
        "drops_out_inference": (None, None),
        "dynamic_inference": (True, None),
        "mutates_inference": (True, None),
    }
    graph = next(graph for graph in graphtrace.load_trace(trace).ranks[0].graphs if graph.function == "dynamic")
    row = next(row for row in rows if row["graph"] == "dynamic_inference")
    results = load_results(tmp_path / "kernels.json")
    assert results.for_kernel(graph, 0, row["name"].split()[0]).times_ms == row["times_ms"]
    assert results.for_graph(graph) is None


def test_a_graph_from_a_gpu_says_so_or_runs_on_the_cpu(public_logs):
    log = public_logs / "inductor_provenance_jit_cuda_log.txt"
    (row,) = bench_rows(log, CUDA_VISIBLE_DEVICES="")
    assert row["error"] == "recorded on cuda, but torch finds no such GPU here; try --device cpu"
    (row,) = bench_rows(log, "--device", "cpu")
    assert (row["matches"], row["notes"]) == (True, ["recorded on cuda, run on cpu"])


def test_a_missing_custom_op_names_the_option(recorded):
    done = graphtrace_cli("bench", recorded("replayed"), "--filter", "custom_inference")
    assert "unknown op planted::twice; load it with --import MODULE" in done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fusers", "eager,nvfuser"], "'nvfuser' is unknown; choose from eager, unfused, inductor, max-autotune"),
        (["--device", "cuda"], "torch finds no cuda device on this machine; use --device cpu"),
        (["--device", "0"], "give cpu, cuda or cuda:N"),
        (["--import", "no_such_ops"], "cannot import no_such_ops"),
        (["--filter", "nothing"], "no graph matches"),
        (["--kernels", "--filter", "nothing"], "no kernel matches"),
        (["--ignore-shapes"], "needs --kernels"),
        (["--json", "--csv"], "not both"),
    ],
)
def test_unusable_arguments_give_one_line(recorded, options, message):
    done = graphtrace_cli("bench", recorded("gpt2"), *options, env=job_environment(CUDA_VISIBLE_DEVICES=""))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_an_input_is_no_place_for_results(recorded):
    log = next(recorded("gpt2").glob("*.log"))
    done = graphtrace_cli("bench", log, "-o", log)
    assert done.returncode == 2 and "one of the inputs" in done.stderr


def test_only_running_needs_torch(recorded, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError('not installed')")

    def run(*args):
        command = [sys.executable, "-m", "graphtrace", *args, str(recorded("gpt2")), "--kernels"]
        return subprocess.run(command, capture_output=True, text=True, env=job_environment(PYTHONPATH=tmp_path))

    assert run("bench", "--list").returncode == run("extract", "-o", str(tmp_path / "out")).returncode == 0
    done = run("bench")
    assert done.returncode == 2 and "bench needs torch" in done.stderr


def test_the_help_warns_that_code_is_executed():
    assert "executes code from the trace" in graphtrace_cli("bench", "--help").stdout
