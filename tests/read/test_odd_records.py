"""Records that have tripped other readers."""

import hashlib
import json
import math

import pytest

import graphtrace
from tests.read.logs import ONE_PROCESS, Log, causes, order_of


@pytest.fixture
def load(tmp_path):
    return lambda log: graphtrace.load_trace(log.write(tmp_path / "a.log"))


@pytest.mark.parametrize("payload", ["", '{"key": "abc', "[1,"])
def test_an_empty_or_cut_json_payload_is_kept_as_it_is(load, payload):
    trace = load(Log().start().artifact("fx_graph_cache_miss", payload, "json", frame=0).finish())
    assert trace.ranks[0].compiles[0].dumps["fx_graph_cache_miss"].text == payload


def test_a_cut_order_is_reported(load):
    trace = load(Log().artifact("graph_execution", '{"graph_execution_order": [', "json").compile())
    assert (causes(trace), trace.ranks[0].order_source) == (["bad-json"], None)


def test_an_artifact_with_no_payload(load):
    assert load(Log().artifact("note", None)).ranks[0].dumps["note"].text == ""


def test_output_code_with_no_payload(load):
    (graph,) = load(Log().start().add("inductor_output_code", frame=0).finish()).ranks[0].graphs
    assert (graph.function, graph.kind, graph.fingerprint) == ("f", "unknown", None)


def test_a_graph_that_is_registered_late_finds_its_compile(load):
    log = Log().recorded("p").compile("a").compile("b", 1)
    code_md5 = hashlib.md5(b"# AOT ID: ['1_inference']\n# b").hexdigest()
    log.add("graphtrace_graph", {"process": "p", "graph": "graph_7", "compile_id": None, "code_md5": code_md5})
    assert [(graph.name, graph.function) for graph in load(log).ranks[0].graphs] == [("graph_7", "b")]


def test_a_failure_outside_any_compile(load):
    log = Log().add("compilation_metrics", {"fail_type": "<class 'KeyError'>", "fail_reason": "no such op"})
    assert [(event.kind, event.reason) for event in load(log).ranks[0].events] == [("failure", "KeyError: no such op")]


def test_nan_infinity_and_lone_surrogates(load):
    metrics = {
        "a": math.nan,
        "b": -math.inf,
        "duration_us": math.inf,
        "entire_frame_compile_time_s": 2.5,
        "start_time": 9,
    }
    trace = load(Log().start().finish("f\ud800", metrics=metrics))
    (compile,) = trace.ranks[0].compiles
    assert math.isnan(compile.metrics["a"]) and compile.metrics["b"] == -math.inf
    assert (compile.duration_ns, compile.function, trace.problems) == (2_500_000_000, "f\\ud800", [])


def test_null_where_a_list_is_expected(load):
    log = Log().add("dynamo_start", {"stack": None}, frame=0)
    log.add("symbolic_shape_specialization", {"symbol": "s0", "value": "4", "sources": None, "stack": None}, frame=0)
    (compile,) = load(log.finish(metrics={"restart_reasons": None, "non_compliant_ops": None})).ranks[0].compiles
    assert (compile.function, compile.stack, compile.events, compile.specializations[0].sources) == ("f", (), [], ())


def test_one_compile_with_and_without_attempt(load):
    log = Log().start().add("dynamo_output_graph", payload="g", frame=0, attempt=...).finish(attempt=None)
    (compile,) = load(log).ranks[0].compiles
    assert (str(compile.compile_id), compile.attempt, compile.status) == ("0/0", 0, "ok")


def test_compiled_autograd_with_no_frame_id(load):
    log = Log().add("compiled_autograd_graph", payload="g", compiled_autograd_id=0, frame_id=None)
    compiles = load(log.start(frame=2, compiled_autograd_id=0)).ranks[0].compiles
    assert [str(compile.compile_id) for compile in compiles] == ["!0", "!0/2/0"]
    assert compiles[0].dumps["compiled_autograd_graph"].text == "g"


def test_a_compile_with_no_metrics_and_no_graph(load):
    compiles = load(Log().start("skipped").compile("next", 1).start("last", 2)).ranks[0].compiles
    assert [(c.function, c.line, c.status) for c in compiles] == [
        ("skipped", 7, "unknown"),
        ("next", 7, "ok"),
        ("last", 7, "unfinished"),
    ]


def test_control_characters_in_names_and_dumps(load):
    name, text = "a\x1b[2J\x00\n../b", "x\r\ny\x0cz\u2028\x00\tV0301 10:00:00.000000 1 a.py:1] {}\n\n"
    (compile,) = load(Log().start(name).artifact(name, text, frame=0).finish(name)).ranks[0].compiles
    assert (compile.function, compile.dumps[name].text) == (name, text)


def test_unknown_records_are_kept(load):
    log = Log().start().add("vllm_config", {"level": 3}, frame=0).add("vllm_config", {"level": 4}, frame=0)
    log.add("from_the_future", {"size": 8}, "its text", frame=0).add("loose", [1, 2])
    rank = load(log.finish()).ranks[0]
    dumps = rank.compiles[0].dumps
    assert [json.loads(line)["vllm_config"] for line in dumps["vllm_config"].text.split("\n")] == [
        {"level": 3},
        {"level": 4},
    ]
    assert dumps["from_the_future"].text == "its text" and '"size": 8' in dumps["from_the_future (record)"].text
    assert json.loads(rank.dumps["loose"].text) == {"loose": [1, 2]}


def test_regional_subgraphs_are_told_apart(load):
    log = Log().start()
    for name in ("attention", "mlp"):
        log.add("inductor_output_code", payload=f"# AOT ID: ['0_inference']\n# {name}", frame=0, subgraph_name=name)
    graphs = load(log.finish()).ranks[0].graphs
    assert [(g.label, g.dumps["output_code"].text[-3:]) for g in graphs] == [
        ("f [attention]", "ion"),
        ("f [mlp]", "mlp"),
    ]


def test_vllm_pieces_are_told_apart(load):
    log = Log().start()
    for index, size in [(0, 8), (1, 8), (0, 16)]:
        piece = {
            "piecewise_index": index,
            "compile_range_start": size,
            "compile_range_end": size,
            "submod_name": f"submod_{index}",
        }
        log.artifact("vllm_piecewise_compile_start", json.dumps(piece), "json", frame=0)
        log.add("inductor_output_code", payload=f"# AOT ID: ['0_inference']\n# {index} {size}", frame=0)
    parts = [graph.part for graph in load(log.finish()).ranks[0].graphs]
    assert parts == ["submod_0, size 8", "submod_1, size 8", "submod_0, size 16"]


def test_pytorchs_own_order_keeps_null_and_ambiguous_ids(load):
    order = {"graph_execution_order": [{"compile_id": text} for text in ("0/0", None, "1/0", "9/0")]}
    log = Log().compile("a").compile("b", 1, ("forward", "backward")).artifact("graph_execution", json.dumps(order))
    rank = load(log).ranks[0]
    assert [
        (e.graph.function, e.graph.kind, e.graph.compile_id and str(e.graph.compile_id)) for e in rank.executions
    ] == [
        *[("a", "inference", "0/0"), (None, "unknown", None)],
        *[("b", "unknown", "1/0"), (None, "unknown", "9/0")],
    ]
    assert {(e.start_ns, e.duration_ns, e.outcome) for e in rank.executions} == {(None, None, "unknown")}


def test_a_record_that_follows_a_cut_one_on_its_line(tmp_path):
    (tmp_path / "a.log").write_bytes(
        bytes(Log(1).compile("cut"))[:-30] + bytes(Log(2, stamp="0302 10:00:00").compile("whole"))
    )
    older, newer = graphtrace.load_runs(tmp_path)
    assert (causes(older), newer.ranks[0].compiles[0].stack[0].filename) == (["bad-record"], "/src/train.py")


@pytest.mark.parametrize(("damage", "cause"), [(b'"seq":  4', "checksum"), (b'"seq": 4,,', "bad-json")])
def test_one_damaged_execution_costs_no_other(damage, cause, tmp_path):
    (log,) = ONE_PROCESS.iterdir()
    (tmp_path / "job.log").write_bytes(log.read_bytes().replace(b'"seq": 4,', damage + b",", 1))
    trace, whole = graphtrace.load_trace(tmp_path), order_of(graphtrace.load_trace(log).ranks[0])
    assert cause in causes(trace)
    assert order_of(trace.ranks[0]) == (whole if cause == "checksum" else whole[:4] + whole[5:])
