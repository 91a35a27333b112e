"""Edges and groups, checked against what PyTorch itself knows during a live compile."""

import json
from pathlib import Path

import pytest

from graphtrace.ir.kernels import PROVENANCE, map_kernels
from graphtrace.ir.ops import works_on_tensors
from graphtrace.ir.recorded_groups import join, read_groups
from tests.ir.graphs import edges_of, graphs_in, texts_of
from tests.support import job_environment, run_job


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    folder = tmp_path_factory.mktemp("live")
    environment = job_environment(folder / "trace", SCHEDULES=folder / "schedules.json")
    run_job(Path(__file__).with_name("scheduler_job.py"), environment)
    schedules = json.loads((folder / "schedules.json").read_text())
    schedules["transformer_backward"] = schedules["transformer"][1:]
    return {name: (texts_of(graph), schedules[name][0]) for name, graph in graphs_in(folder / "trace").items()}


def scheduled_edges(texts, needs, calls):
    """Between calls. The scheduler also has nodes that run nothing, and edges pass through those."""
    groups = read_groups(texts["fusion_groups"])
    call_of = {groups.index(group): call.index for group, call in join(groups, calls)}
    assert set(call_of.values()) == {call.index for call in calls}

    def writers(node):
        return {call for need in needs[node] for call in ([call_of[need]] if need in call_of else writers(need))}

    return {(writer, call) for node, call in call_of.items() for writer in writers(node) if writer != call}


@pytest.mark.parametrize("case", ["transformer", "transformer_backward", "mutations", "convolves", "counts", "planned"])
def test_edges_are_the_schedulers_dependencies(live, case):
    texts, needs = live[case]
    calls = map_kernels(texts).calls
    assert len(edges_of(calls)) >= len(calls) - 1
    assert edges_of(calls) == scheduled_edges(texts, needs, calls)


def test_edges_need_no_recorded_groups(live):
    for case in ("transformer", "transformer_backward"):
        texts, _ = live[case]
        assert edges_of(map_kernels({"output_code": texts["output_code"]}).calls) == edges_of(map_kernels(texts).calls)


def test_groups_are_those_of_pytorchs_provenance(live):
    texts, _ = live["transformer"]
    if "provenance" not in texts:
        pytest.skip("this release of torch logs provenance only with its debug folder")
    mapping = json.loads(texts["provenance"])["cppCodeToPost"]
    kernels = map_kernels(texts)
    nodes = kernels.graphs[""].nodes
    assert len(kernels.calls) >= 10
    for call in kernels.calls:
        theirs = {name for name in mapping[call.handle] if works_on_tensors(nodes[name])}
        ours = {node.name for node in (*call.ops, *call.prepares)}
        assert ours <= theirs
        # PyTorch also lists some ops whose results the kernel only loads.
        assert all(kernels.holders[nodes[name]][0].index < call.index for name in theirs - ours)

    fallback = map_kernels({kind: text for kind, text in texts.items() if kind != "fusion_groups"})
    assert fallback.sources == [PROVENANCE]
    assert fallback.covered == len(fallback.ops) == len(kernels.ops)


def test_every_call_and_op_is_accounted_for(live):
    for texts, _ in live.values():
        kernels = map_kernels(texts)
        assert kernels.covered == len(kernels.ops) > 0
        assert all(call.is_known for call in kernels.calls)


def test_a_region_is_drawn_for_each_use_and_a_loop_once(live):
    calls = map_kernels(live["regions"][0]).calls
    assert [call.op for call in calls if call.kind == "extern"] == ["mm", "mm"]
    assert edges_of(calls) == {(index, index + 1) for index in range(len(calls) - 1)}

    calls = map_kernels(live["loops"][0]).calls
    (loop,) = (call for call in calls if call.kind == "control")
    assert {node.op for call in calls if call.control is loop for node in call.ops} == {"mm", "tanh", "add", "lt"}
