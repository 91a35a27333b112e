"""Profiles without a trace: the two real ones from GPUs, hand-built ones, and damaged files."""

import gzip
import io
import json
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import graphtrace
from graphtrace.read import limits
from graphtrace.read.files.unpack import Stream
from graphtrace.read.problems import Problems
from graphtrace.read.profiles import json_stream
from tests.profiles.gpu_model import BASE_NS, GpuProfile
from tests.support import graphtrace_cli


def executions_of(*paths):
    return list(graphtrace.load_trace(paths).ranks[0].executions)


def causes(trace):
    return {problem.cause for problem in trace.problems}


def three_calls(**header):
    profile = GpuProfile(**header)
    for turn in range(3):
        with profile.op("Torch-Compiled Region: 0/0"), profile.call("fkey"):
            profile.run("triton_poi_fused_add_0", ("triton_poi_fused_add_0", 100 + turn))
            profile.run("aten::mm", ("gemm", 1000), ("split_k", 10))
        profile.run("aten::sum", ("eager_reduce", 7))
    return profile


def test_an_mi300x_graph_takes_sixteen_times_its_launch(public_logs):
    trace = graphtrace.load_trace(public_logs / "profiler/mi300x.json.gz")
    (execution,) = trace.ranks[0].executions
    assert (round(execution.duration_ns, -4), round(execution.device_ns, -4)) == (790_000, 12_550_000)
    assert len(execution.kernels) == 12
    assert sum(kernel.duration_ns for kernel in execution.kernels) == execution.device_ns
    slowest = max(execution.kernels, key=lambda kernel: kernel.duration_ns)
    assert (slowest.name, slowest.duration_ns, slowest.stream) == ("attn_fwd", 3_683_509, "GPU 2, stream 0")
    assert (str(execution.graph.compile_id), execution.graph.on_accelerator, trace.problems) == ("0/0", True, [])


def test_an_a100_profile_has_only_the_mark_of_its_frame(public_logs):
    (execution,) = executions_of(public_logs / "profiler/a100.json.gz")
    assert [(each.name, each.duration_ns) for each in execution.kernels] == [("triton_poi_fused_add_cos_sin_0", 1760)]


def test_every_cut_of_a_real_profile_gives_a_part_of_it_or_one_line(public_logs, tmp_path):
    whole = gzip.decompress((public_logs / "profiler/mi300x.json.gz").read_bytes())
    seen = set()
    for size in range(100, whole.rindex(b"]"), 701):
        (tmp_path / "cut.json").write_bytes(whole[:size])
        try:
            trace = graphtrace.load_trace(tmp_path / "cut.json")
        except graphtrace.TraceError as error:
            assert "was cut" in str(error)
            continue
        (execution,) = trace.ranks[0].executions
        assert "truncated" in causes(trace)
        assert len(execution.kernels) == 12 or "profile-partial" in causes(trace)
        assert not any(kernel.name.startswith("aten::") for kernel in execution.kernels) or size < 5000
        seen.add(len(execution.kernels))
    assert {0, 12} < seen


def test_kernels_go_to_the_call_that_launched_them_however_late_they_run(tmp_path):
    trace = graphtrace.load_trace(three_calls().write(tmp_path / "p.json"))
    executions = trace.ranks[0].executions
    assert executions.device_ns.tolist() == [1_110_000, 1_111_000, 1_112_000]
    assert [kernel.name for kernel in executions[2].kernels] == ["triton_poi_fused_add_0", "gemm", "split_k"]
    assert executions[0].kernels[-1].start_ns > executions[2].start_ns > BASE_NS
    assert trace.profiles[0].other_device_ns == 21_000
    assert executions[1:].to_columns()["device_ns"].tolist() == [1_111_000, 1_112_000]


def test_a_backward_on_another_thread_gets_the_compile_of_its_forward(tmp_path):
    profile = GpuProfile()
    for frame in (0, 1):
        with (
            profile.op(f"Torch-Compiled Region: {frame}/0"),
            profile.op("CompiledFunction", **{"Sequence number": frame}),
        ):
            profile.run("aten::mm", ("gemm", 10))
    profile.thread += 1
    for frame in (1, 0):
        with profile.op("CompiledFunctionBackward", **{"Sequence number": frame}):
            profile.launch(("a", 5), ("b", frame + 1), function="cudaGraphLaunch")
    seen = [(e.graph.label, e.graph.kind, e.thread, e.device_ns) for e in executions_of(profile.write(tmp_path / "p"))]
    assert seen[2:] == [("1/0", "backward", 4001, 7000), ("0/0", "backward", 4001, 6000)]


def test_a_frame_that_resumes_after_a_break_keeps_its_own_kernels(tmp_path):
    profile = GpuProfile()
    with profile.op("Torch-Compiled Region: 0/0"):
        with profile.call("fone"):
            profile.run("aten::mm", ("gemm", 10))
        profile.run("aten::nonzero", ("eager", 99))
        with profile.op("Torch-Compiled Region: 1/0"), profile.call("None"):
            profile.run("aten::mm", ("gemm", 20))
    seen = [(each.graph.label, each.device_ns) for each in executions_of(profile.write(tmp_path / "p.json"))]
    assert seen == [("0/0", 10_000), ("1/0", 20_000)]


def test_a_call_that_lacks_kernels_is_warned_of_and_is_never_the_median(tmp_path):
    profile = three_calls()
    del profile.kernels[5:]
    trace = graphtrace.load_trace(profile.write(tmp_path / "p.json"))
    executions = trace.ranks[0].executions
    assert [each.device_ns for each in executions] == [1_110_000, 101_000, None]
    assert executions[0].graph.profile.median_call.device_ns == 1_110_000
    assert "lacks kernels of 1 call," in str(trace.problems[0])


def test_launch_times_are_not_passed_off_as_kernels(tmp_path):
    profile = three_calls()
    profile.launches = profile.kernels = []
    trace = graphtrace.load_trace(profile.write(tmp_path / "p.json"))
    assert [each.device_ns for each in trace.ranks[0].executions] == [None] * 3
    assert "ProfilerActivity.CUDA" in trace.problems[0].message


def test_profiles_alone_make_ranks_and_runs_and_no_verdict_on_their_order(tmp_path):
    for rank in (0, 1, 2):
        profile = three_calls(pid=7, distributedInfo={"rank": rank, "world_size": 3})
        for _ in range(4 * (rank == 1)):
            with profile.call("fother"):
                profile.run("aten::mm", ("gemm", 1))
        profile.write(tmp_path / f"worker{rank}.json")
    three_calls(pid=9, start_us=1.0).write(tmp_path / "older.json")
    older, latest = graphtrace.load_runs(tmp_path)
    assert (list(older.ranks), [len(rank.executions) for rank in latest.ranks.values()]) == ([0], [3, 7, 3])
    assert graphtrace.diagnose(latest).findings == []


def test_any_packing_and_a_second_copy_give_the_same(tmp_path):
    text = three_calls().write(tmp_path / "p.json").read_text()
    (tmp_path / "wide").write_text(text, "utf-16")
    (tmp_path / "sorted.gz").write_bytes(gzip.compress(json.dumps(json.loads(text), sort_keys=True).encode()))
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "p.json", "p.json")
    expected = [each.kernels for each in executions_of(tmp_path / "p.json")]
    for path in (*tmp_path.iterdir(), tmp_path):
        assert [each.kernels for each in executions_of(path)] == expected


def test_bad_events_are_reported_and_cost_only_themselves(tmp_path):
    profile = three_calls()
    good = profile.ops[-1]
    profile.ops += [7, good | {"ts": "soon"}, good | {"dur": -1}, good | {"name": []}, good | {"name": "@"}]
    profile.ops += [good | {"args": {"External id": 1 << 70}}, good | {"args": {"x": float("nan")}}]
    path = profile.write(tmp_path / "p.json")
    path.write_text(path.read_text().replace('"@"', '"not "escaped" at all"'))
    trace = graphtrace.load_trace(path)
    assert {problem.cause: problem.count for problem in trace.problems} == {"bad-json": 1, "bad-record": 5}
    assert trace.ranks[0].executions.device_ns.tolist() == [1_110_000, 1_111_000, 1_112_000]


def test_a_profile_that_is_of_no_use_alone_says_why(tmp_path):
    eager = GpuProfile()
    eager.run("aten::mm", ("gemm", 1))
    with pytest.raises(graphtrace.TraceError, match="no call of a compiled graph"):
        graphtrace.load_trace(eager.write(tmp_path / "eager.json"))
    merged = three_calls()
    merged.ops += three_calls(pid=5).ops
    with pytest.raises(graphtrace.TraceError, match="several processes"):
        graphtrace.load_trace(merged.write(tmp_path / "merged.json"))


@pytest.mark.parametrize("command", ["render -o out.html", "check", "order", "export -o out.csv", "export -o out.json"])
def test_commands_take_a_profile_alone(tmp_path, command):
    done = graphtrace_cli(*command.split(), three_calls().write(tmp_path / "p.json"), cwd=tmp_path)
    assert (done.returncode, "warning" in done.stderr) == (0, False), done.stderr


@pytest.mark.parametrize("command", ["draw -o out", "bench", "diff p.json"])
def test_commands_that_need_the_graphs_ask_for_the_trace(tmp_path, command):
    done = graphtrace_cli(*command.split(), three_calls().write(tmp_path / "p.json"), cwd=tmp_path)
    assert (done.returncode, "pass the TORCH_TRACE folder" in done.stderr) == (2, True), done.stderr


tricky_text = st.lists(st.sampled_from(['}, {"ph":', "]", '"', "\\", "µ", "{", "\n"]), max_size=4).map("".join)
nested = st.lists(st.dictionaries(st.sampled_from(["name", "ph"]), tricky_text), max_size=3)
events = st.lists(st.fixed_dictionaries({"ph": tricky_text, "args": nested}), max_size=8)


@settings(max_examples=150)
@given(events, st.sampled_from([None, 1]), st.integers(1, 200), st.floats(0, 1.5))
def test_chunks_and_cuts_never_change_an_event(events, indent, chunk, share):
    whole = json.dumps({"traceEvents": events, "after": [{}, {}]}, indent=indent, ensure_ascii=False).encode()
    data, problems = whole[: int(len(whole) * share)], Problems()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_CHUNK_BYTES", chunk)
        stream = json_stream.EventStream(Stream("p", io.BytesIO(data), problems, None), problems)
        read = [event for batch in stream for event in batch]
    assert read == events[: len(read)]
    if data == whole:
        assert (read, stream.is_whole, problems.all(), b"after" in stream.outside) == (events, True, [], True)


def test_what_never_ends_is_not_held(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "EVENT_BYTES", 1000)
    monkeypatch.setattr(json_stream, "_CHUNK_BYTES", 500)
    profile = three_calls()
    profile.ops.insert(0, profile.ops[-1] | {"name": "x" * 5000})
    trace = graphtrace.load_trace(profile.write(tmp_path / "p.json"))
    assert (causes(trace), len(trace.ranks[0].executions)) == ({"bad-json"}, 3)
