"""The timeline, and executions, marks and steps as its views."""

import dataclasses
import pickle

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphtrace
from graphtrace import schema
from graphtrace.model import Executions, Graph, Mark, Rank, Site, Timeline
from tests.read.logs import ONE_PROCESS, Log

KINDS = ("graph", "mark", "step")
# Kind, number, time since the entry before, whether the entry is lost, and whether a child process made it.
ENTRIES = st.lists(
    st.tuples(st.integers(0, 2), st.integers(0, 2), st.integers(1, 5), st.booleans(), st.booleans()), max_size=30
)
SLICES = st.builds(slice, st.none() | st.integers(-9, 9), st.none() | st.integers(-9, 9), st.integers(1, 3))


@st.composite
def timelines(draw):
    """With sites of all kinds, in any order."""
    kinds = draw(st.lists(st.sampled_from([*KINDS, "from the future"]), min_size=1, max_size=6))
    sites = [
        Site.of_graph(Graph(f"graph_{n}")) if kind == "graph" else Site(kind, f"{kind} {n}")
        for n, kind in enumerate(kinds)
    ]
    chosen = np.array(draw(st.lists(st.integers(0, len(sites) - 1), max_size=25)), np.int32)
    seq = np.arange(len(chosen))
    return Timeline(sites, seq, chosen, 10 * seq, seq % 3 - 1, (seq % 4).astype(np.uint8), seq % 2 - 1)


def brief(events):
    return [(event.kind, event.name, event.start_ns) for event in events]


def assert_views_agree(rank):
    executions, marks = [], {"mark": [], "step": []}
    for event in rank.timeline:
        if event.kind == "graph":
            executions.append((event.graph, event.start_ns, event.duration_ns, event.outcome, event.thread))
        elif event.kind in marks:
            marks[event.kind].append(Mark(event.name, event.start_ns, len(executions)))
    assert [(e.graph, e.start_ns, e.duration_ns, e.outcome, e.thread) for e in rank.executions] == executions
    assert (rank.marks, rank.step_marks) == (marks["mark"], marks["step"])


@given(ENTRIES)
def test_entries_come_back_as_events(tmp_path_factory, entries):
    folder = tmp_path_factory.mktemp("timeline")
    logs = [Log(1).recorded("parent"), Log(2).recorded("child", parent="parent")]
    for log in logs:
        for number in range(3):
            log.graph(number, frame=3 * log.pid + number, function=f"f{log.pid}.{number}", filename="/src/a.py", line=4)
            log.note("label", label=number, text=f"label {log.pid}.{number}")
    expected, made, now = [], [0, 0], 0
    for kind, number, wait, is_lost, in_child in entries:
        log, now = logs[in_child], now + wait
        if not is_lost:
            log.rows([[made[in_child], kind, number, log.pid, now, 0, schema.RETURNED]])
            name = (f"f{log.pid}.{number}", f"label {log.pid}.{number}", "step")[kind]
            expected.append((KINDS[kind], name, log.process["wall_ns"] + now))
        made[in_child] += 1
    for log, count in zip(logs, made, strict=True):
        log.note("end", time_ns=now, error=None, entries=count).write(folder / f"{log.pid}.log")
    rank = graphtrace.load_trace(folder).ranks[0]
    assert brief(rank.timeline) == expected
    assert sum(gap.count for gap in rank.gaps) == len(entries) - len(expected)
    assert all((event.location is not None) == (event.graph is not None) for event in rank.timeline)
    assert_views_agree(rank)


@given(timelines(), SLICES)
def test_views_slices_and_columns_agree_with_the_events(timeline, rows):
    part = timeline[rows]
    assert list(part) == list(timeline)[rows] == [part[index] for index in range(len(part))]
    assert_views_agree(Rank(0, timeline=part))
    columns = part.to_columns()
    for name in ("seq", "kind", "name", "start_ns", "outcome", "thread"):
        assert columns[name].tolist() == [getattr(event, name) for event in part]


@given(timelines(), st.permutations(["executions", "marks", "step_marks"]))
def test_assigning_a_view_rewrites_the_timeline(timeline, names):
    given_whole, rank = Rank(0, timeline=timeline), Rank(0)
    for name in names:
        setattr(rank, name, getattr(given_whole, name))
    assert brief(rank.timeline) == brief(event for event in timeline if event.kind in KINDS)
    assert_views_agree(rank)
    given_whole.marks = []
    assert brief(given_whole.timeline) == brief(event for event in timeline if event.kind != "mark")


def test_a_rank_is_made_from_its_views():
    graphs = [Graph("graph_0", function="f")]
    times = np.array([10, 20])
    executions = Executions(graphs, np.zeros(2, np.int32), times, times // 10, np.ones(2, np.uint8), times * 0)
    rank = Rank(0, [], graphs, executions, "graphtrace", [Mark("eval", 15, 1)], [Mark("step", 30, 2)])
    expected = [("graph", "f", 10), ("mark", "eval", 15), ("graph", "f", 20), ("step", "step", 30)]
    for same in (rank, dataclasses.replace(rank, number=1), pickle.loads(pickle.dumps(rank))):
        assert brief(same.timeline) == expected
        assert_views_agree(same)
    assert rank.executions is executions


def test_executions_alone_are_stored_once():
    rank = graphtrace.load_trace(ONE_PROCESS).ranks[0]
    assert len(rank.timeline) == len(rank.executions) > 0
    assert all(map(np.shares_memory, rank.executions.columns, rank.timeline.columns[1:]))
    table = pandas.DataFrame(rank.timeline.to_columns())
    assert table["graph"].tolist() == [execution.graph.name for execution in rank.executions]


@pytest.mark.parametrize("single_records", [True, False])
def test_pytorchs_own_order_fills_the_timeline(single_records, tmp_path):
    log = Log().compile("f")
    if single_records:
        log.artifact(schema.EXECUTION, '{"graph": "graph_0"}', "json")
    else:
        log.artifact(schema.PYTORCH_ORDER, '{"graph_execution_order": [{"compile_id": "0/0"}]}', "json")
    (event,) = graphtrace.load_trace(log.write(tmp_path / "a.log")).ranks[0].timeline
    assert (event.kind, event.name, str(event.location), event.collective) == ("graph", "f", "train.py:7", None)
    assert (event.start_ns is not None, event.duration_ns, event.outcome) == (single_records, None, "unknown")
