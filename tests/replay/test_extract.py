"""`graphtrace extract`, and the scripts that it writes."""

import ast
import functools
import socket
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace.replay.extract import extract_to
from graphtrace.replay.script import script_text
from graphtrace.replay.sizes import CannotReplay
from tests.read.logs import Log
from tests.replay.support import printed, program_of, snapshot
from tests.support import ROOT, SAMPLES, graphtrace_cli, job_environment


def extracted(trace, folder, *options):
    done = graphtrace_cli("extract", trace, "-o", folder, *options)
    assert done.returncode == 0 and "no script" not in done.stderr, done.stderr
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*.py")}


def test_cold_and_warm_traces_give_the_same_scripts(recorded, tmp_path):
    cold, warm = (extracted(recorded("gpt2", cache), tmp_path / cache, "--kernels") for cache in ("cold", "warm"))
    assert len([name for name in cold if not name.startswith("kernels")]) == 5 < len(cold)
    assert cold == warm


def test_dumps_are_whole_and_no_script_holds_the_environment(recorded, tmp_path):
    trace = recorded("gpt2")
    before = snapshot(trace)
    scripts = extracted(trace, tmp_path, "--kernels")
    graph = graphtrace.load_trace(trace).ranks[0].graphs[-1]
    for kind in ("output_code", "post_grad_graph", "aot_graph", "dynamo_graph", "guards"):
        assert (tmp_path / "AdamW.step_inference" / f"{kind}.txt").read_bytes() == graph.dumps[kind].data
    assert "TORCH_TRACE" in graph.dumps["runnable"].text
    assert "os.environ" not in (tmp_path / "AdamW.step_inference" / "runnable.txt").read_text()
    for secret in ("environ", "TORCH_", "graphtrace", str(trace), str(ROOT), sys.prefix, f"'{socket.gethostname()}'"):
        assert not any(secret in text for text in scripts.values()), secret
    assert snapshot(trace) == before


def test_a_script_runs_where_graphtrace_cannot_be_imported(recorded, tmp_path):
    (name,) = extracted(recorded("replayed"), tmp_path, "--filter", "looks_up_forward")
    (tmp_path / "graphtrace.py").write_text("raise ImportError('not installed')")
    environment = job_environment(TORCH_DEVICE_BACKEND_AUTOLOAD=0)
    done = subprocess.run([sys.executable, name], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "matches eager" in done.stdout


def test_a_graph_that_inductor_failed_on_gets_a_script(recorded, tmp_path):
    scripts = extracted(recorded("replayed"), tmp_path, "--filter", "uncompilable")
    assert "aten.tanh.default" in scripts["uncompilable_0-0_failed.py"]


def test_a_filter_can_name_kernels_alone(recorded, tmp_path):
    scripts = extracted(recorded("replayed"), tmp_path, "--kernels", "--filter", "relu")
    assert list(scripts) == ["kernels/1_cpp_fused_relu_0.py"]


def test_names_from_the_trace_stay_inside_the_folder(recorded, tmp_path):
    trace = graphtrace.load_trace(recorded("gpt2"))
    for graph in trace.ranks[0].graphs:
        graph.function = "../../x\nimport evil"
        graph.dumps["../y"] = graph.dumps["guards"]
    list(extract_to(tmp_path / "a" / "b", trace, None, False, pytest.fail))
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files and all(path.is_relative_to(tmp_path / "a" / "b") for path in files)
    assert not any("\nimport evil" in path.read_text() for path in files if path.suffix == ".py")


def test_a_trace_without_graphs_gives_its_reasons_and_no_script(recorded, tmp_path):
    done = graphtrace_cli("extract", recorded("nothing_compiled"), "-o", tmp_path)
    assert done.returncode == 0 and "no script: the trace holds no graph" in done.stderr
    assert any(tmp_path.glob("rank_0/*/*graph_break_reason.txt")) and not any(tmp_path.rglob("*.py"))


def test_a_trace_with_nothing_to_extract_is_unusable(tmp_path):
    Log().recorded("a").write(tmp_path / "job.log")
    done = graphtrace_cli("extract", tmp_path / "job.log", "-o", tmp_path / "out")
    assert done.returncode == 2 and "holds no graph" in done.stderr
    assert not (tmp_path / "out").exists()


def sine(filename="model.py", annotation="f32[4][1]cpu", call="aten.sin.default(x)"):
    return printed(f"x: {annotation!r}", f"# File: {filename}:3 in f, code: x\ny = {call}\nreturn (y,)")


@given(st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from("\n\r\f\0\"'\\#{}")))
def test_a_title_or_a_file_name_never_becomes_code(text):
    script = script_text(program_of(sine(text.replace("\n", ""))), f"coding: utf-7 {text}")
    assert ast.dump(ast.parse(script.encode())) == ast.dump(ast.parse(script_text(program_of(sine()), "")))


@pytest.mark.parametrize(
    "graph",
    [
        sine(call="__import__('os').getpid()"),
        sine(call="torch.load('file')"),
        sine(call="aten.sin.default(open('file'))"),
        sine(call="aten.sin.default(x, **{'a=open(0), b': 1})"),
        sine(call="aten.sin.default([name for name in x])"),
        sine(call="self.some_object"),
        sine(annotation="f32[open(0)][1]cpu"),
        sine(annotation="f32[9**9**9][1]cpu"),
        sine(annotation="q7[4][1]cpu"),
        "no graph at all (",
    ],
)
def test_what_is_no_op_or_size_is_refused_with_a_reason(graph):
    with pytest.raises(CannotReplay, match=r"\w+ \w+"):
        script_text(program_of(graph), "")


@given(st.data())
def test_a_damaged_graph_gives_a_valid_script_or_a_reason(recorded, data):
    graph = data.draw(st.sampled_from(damageable(recorded("replayed"))))
    texts = dict(graph)
    kind = data.draw(st.sampled_from(sorted(texts)))
    start = data.draw(st.integers(max(texts[kind].find("def forward"), 0), len(texts[kind])))
    texts[kind] = texts[kind][:start] + texts[kind][start + data.draw(st.integers(1, 12)) :]
    try:
        script = script_text(program_of(**texts), "")
    except CannotReplay as error:
        assert str(error)
    else:
        ast.parse(script)


@functools.cache
def damageable(path):
    graphs = graphtrace.load_trace(path).ranks[0].graphs
    return [{kind: graph.dumps[kind].text for kind in ("post_grad_graph", "runnable")} for graph in graphs]


def test_subgraphs_that_come_first_in_the_runnable_are_not_taken_for_the_graph():
    runnable = sine(call="aten.cos.default(x)") + "\n" + sine().replace("GraphModule", "Repro")
    assert "y = aten.sin.default(x)" in script_text(program_of(sine(), runnable=runnable), "")


def test_settings_that_shape_the_code_are_kept_and_the_machines_are_not():
    lines = ["fallback_random = True", "cpp.cxx = 'gcc'", "trace.enabled = True", "max_autotune = True", "a = '/home'"]
    runnable = "".join(f"torch._inductor.config.{line}\n" for line in lines) + sine().replace("GraphModule", "Repro")
    assert program_of(sine(), runnable=runnable).settings == {"fallback_random": True}


@pytest.mark.parametrize("sample", ["recompiles", "two_ranks", "export.log"])
def test_every_dump_of_the_api_is_written(sample, request, tmp_path):
    home = request.getfixturevalue("public_logs") if sample.endswith(".log") else SAMPLES
    trace = graphtrace.load_trace(home / sample)
    list(extract_to(tmp_path, trace, None, False, print, keep_secrets=True))
    written = {file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    owners = [owner for rank in trace.ranks.values() for owner in (rank, *rank.compiles, *rank.graphs)]
    dumps = [dump for owner in owners for dump in owner.dumps.values() if dump.kind != "runnable"]
    assert dumps and [dump.name for dump in dumps if dump.data not in written] == []
