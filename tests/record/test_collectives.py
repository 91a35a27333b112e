"""Collectives of real gloo ranks. scripts/collectives.py says what each part does."""

import json
import uuid
from importlib.metadata import version

import pytest

import graphtrace
from tests.record.helpers import SCRIPTS, events_of, place_of
from tests.support import job_environment, run_job


def run(folder, tag, **env):
    printed = run_job(SCRIPTS / "collectives.py", job_environment(folder, tag, **env), ranks=2)
    assert "graphtrace:" not in printed
    return json.loads(printed.partition("printed:")[2].partition("\n")[0])


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder, tag = tmp_path_factory.mktemp("collectives"), uuid.uuid4().hex
    return folder, tag, run(folder, tag)


@pytest.fixture(scope="module")
def ranks(job):
    trace = graphtrace.load_trace(job[0])
    assert trace.problems == []
    return trace.ranks


def collectives(rank, part):
    return [event for event in events_of(rank, part) if event.kind == "collective"]


def test_results_frames_graphs_breaks_and_cache_keys_are_as_without_graphtrace(job, tmp_path):
    _, tag, ours = job
    theirs = run(tmp_path, tag, GRAPHTRACE=0)
    assert (ours["results"], ours["counts"]) == (theirs["results"], theirs["counts"])
    assert set(theirs["cache"]) == {"fxgraph_cache_hit"} and ours["results"]["never_waited"]


@pytest.mark.parametrize("number", [0, 1])
def test_each_op_has_its_facts(ranks, number):
    events = collectives(ranks[number], "eager")
    facts = [(each.op, each.dtype, each.shape, each.reduce_op, each.root) for each in (e.collective for e in events)]
    maximum, total = (None, None) if version("torch").startswith("2.8.") else ("max", "sum")
    assert facts == [
        ("all_reduce", "i64", (5,), maximum, None),
        ("broadcast", "f32", (2, 3), None, 1),
        ("reduce", "f32", (2, 3), total, 0),
        ("all_gather", "f32", (2, 3), None, None),
        ("reduce_scatter", "f32", (4, 3), total, None),
        ("all_to_all", "f32", (4, 3), None, None),
        ("gather", "f32", (2, 3), None, 0),
        ("scatter", "f32", (2, 3), None, 0),
        ("barrier", None, None, None, None),
    ]
    assert [(event.number, event.outcome, event.collective.group) for event in events] == [
        (count, "returned", "0") for count in range(9)
    ]
    assert (str(events[0].location), events[0].site.called) == (place_of("collectives.py", "max"), "all_reduce")


def test_groups_have_their_members_and_roots_are_global_ranks(ranks):
    [event] = collectives(ranks[1], "subgroup")
    assert ranks[1].groups[event.collective.group].members == (1,) and (event.collective.root, event.number) == (1, 0)
    assert (ranks[0].groups["0"].members, ranks[0].groups["0"].backend) == ((0, 1), "gloo")
    assert ranks[0].counts["group 0"] == ranks[1].counts["group 0"]


def test_a_collective_lasts_until_the_last_member_has_come(ranks):
    [early], [late] = (collectives(rank, "late") for rank in ranks.values())
    skew_ns = 10**6  # each process reads its two clocks one after the other
    assert early.start_ns + early.duration_ns > late.start_ns - skew_ns


def test_sends_and_receives(ranks):
    facts = [
        [
            (e.collective.op, e.collective.root, e.collective.tag, e.number, e.outcome)
            for e in collectives(rank, "sends")
        ]
        for rank in ranks.values()
    ]
    assert facts == [
        [("send", 1, 7, 0, "returned"), ("recv", None, 0, 0, "returned")],
        [("recv", 0, 7, 0, "returned"), ("send", 0, 0, 0, "returned")],
    ]


def test_a_thread_that_stands_in_a_wait_shows_it(ranks):
    waiting = [each for each in ranks[0].samples if str(each.location) == place_of("collectives.py", "wait")]
    assert "wait" in [sample.site.called for sample in waiting]


def test_a_wait_in_compiled_code_breaks_the_graph_at_the_users_line(ranks):
    breaks = [event for compile in ranks[0].compiles if compile.function == "overlapped" for event in compile.events]
    assert breaks and {event.location.filename for event in breaks} == {str(SCRIPTS / "collectives.py")}


def test_a_compiled_collective_lies_inside_its_graph_and_tracing_leaves_none(ranks):
    events = events_of(ranks[0], "compiled")
    assert [e.name for e in events if e.kind == "collective"] == ["all_reduce", "reduce_scatter", "all_reduce"] * 2
    graph, *inside = events[:3]
    assert graph.graph.function == inside[0].location.function == "average"
    assert all(event.start_ns + event.duration_ns < graph.start_ns + graph.duration_ns for event in inside)


@pytest.mark.parametrize(("part", "op"), [("ddp", "all_reduce"), ("fsdp", "reduce_scatter")])
def test_gradients_are_synced_from_the_users_backward_line(ranks, part, op):
    syncs = [event for event in collectives(ranks[0], part) if event.name == op]
    expected = place_of("collectives.py", "backward"), "backward", "returned"
    assert [(str(event.location), event.site.called, event.outcome) for event in syncs] == [expected] * 3


def test_a_collective_that_times_out_has_raised_whether_waited_for_or_not(ranks):
    assert [event.outcome for event in collectives(ranks[0], "timeouts")] == ["raised", "raised", "returned"]
    assert "open" not in ranks[0].timeline.to_columns()["outcome"]
