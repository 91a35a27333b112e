"""Spans, optimizer steps, fetches, pauses and stacks. scripts/events.py says what each part does."""

import json
import subprocess
import sys
from collections import Counter

import pytest

import graphtrace
from tests.record.helpers import SCRIPTS, events_of, place_of, python, tlparse
from tests.support import JOB_TIMEOUT_S, job_environment

SMALL = """
import gc, time, torch
torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
{before}
for _ in range(2):
    torch.distributed.all_reduce(torch.ones(1))
    with torch.profiler.record_function("span"):
        torch.optim.SGD([torch.ones(1)]).step()
print(len(gc.callbacks), hasattr(torch.distributed.Work.wait, "__wrapped__"))
"""


def run(folder, **env):
    command = [sys.executable, SCRIPTS / "events.py"]
    done = subprocess.run(
        command, env=job_environment(folder, **env), capture_output=True, text=True, timeout=JOB_TIMEOUT_S
    )
    assert done.stderr.endswith("ValueError: no such shard\n") and "graphtrace:" not in done.stderr, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    return folder, run(folder)


@pytest.fixture(scope="module")
def rank(job):
    trace = graphtrace.load_trace(job[0])
    assert trace.problems == [] and trace.run_count == 1 and len(list(job[0].iterdir())) == 1
    return trace.ranks[0]


def test_results_frames_graphs_and_breaks_are_as_without_graphtrace(job, tmp_path):
    assert job[1] == run(tmp_path, GRAPHTRACE=0)


def test_fetches_and_steps_have_their_line_and_their_number(rank):
    fetch, step = place_of("events.py", "fetch"), place_of("events.py", "step")
    events = events_of(rank, "loop")
    assert [(event.kind, str(event.location), event.number, event.outcome) for event in events] == [
        *(
            event
            for number in range(2)
            for event in [("loader", fetch, number, "returned"), *[("optimizer", step, number, "returned")] * 2]
        ),
        ("loader", fetch, 2, "raised"),
    ]
    assert [event.site.series for event in events[1:3]] == ["optimizer 0", "optimizer 1"]
    assert all(event.duration_ns > 0 and event.graph is event.collective is None for event in events)


def test_a_step_that_the_scaler_skips_still_shows(rank):
    events = [(event.kind, event.site.series == "scaler") for event in events_of(rank, "scaler")]
    step, update = ("optimizer", False), ("span", True)
    assert events == [step, update, update, step, update]


def test_spans_nest_and_one_object_can_be_entered_twice(rank):
    outer, first, second = events = events_of(rank, "spans")
    assert [(event.name, event.outcome) for event in events] == [("outer", "raised"), *[("recursive", "returned")] * 2]
    ends = [event.start_ns + event.duration_ns for event in events]
    assert outer.start_ns < first.start_ns < second.start_ns and ends == sorted(ends, reverse=True)
    assert "seen by both" in [event.name for event in events_of(rank, "profiled")]


def test_a_long_pause_of_the_collector_lies_where_it_happened(rank):
    marks = {mark.label: mark.time_ns for mark in rank.marks}
    pauses = [event for event in rank.timeline if event.kind == "gc"]
    assert any(
        marks["collector"] < pause.start_ns < pause.start_ns + pause.duration_ns < marks["stall"] for pause in pauses
    )
    assert all(pause.duration_ns >= 10**7 for pause in pauses)


def test_a_stall_gives_every_threads_stack_and_no_value(job, rank):
    marks = {mark.label: mark.time_ns for mark in rank.marks}
    main, *others = [stack for stack in rank.stacks if marks["stall"] < stack.time_ns < marks["endless_names"]]
    assert str(main.location) == place_of("events.py", "stall") and main.location.function.endswith("wait_for_data")
    assert [frame.function for frame in main.frames[:3]] == ["<module>", "part", "stall"]
    assert main.thread == rank.timeline[0].thread and main.frames[-1] == main.location
    assert "helper" in [stack.thread_name for stack in others] and "graphtrace" not in [s.thread_name for s in others]
    assert not any(b"a-local-value" in file.read_bytes() for file in job[0].iterdir())
    assert Counter(str(sample.location) for sample in rank.samples)[place_of("events.py", "stall")] >= 2


def test_sites_are_capped_and_no_event_is_lost(rank):
    names = Counter(event.name for event in events_of(rank, "endless_names"))
    assert names.total() == 4100 and len(names) <= 4001
    assert names["request 5"] == 1 and names["request #"] >= 100 and names["(other spans)"] > 0


def test_an_uncaught_exception_keeps_its_message_and_place(rank):
    [process] = rank.processes
    assert (process.error, process.error_message) == ("ValueError", "no such shard")
    assert str(process.error_location) == place_of("events.py", "raise") == str(process.error_stack[-1])


def test_tlparse_accepts_the_log(job, tmp_path):
    assert tlparse("-o", tmp_path / "out", *job[0].iterdir()).returncode == 0


def test_probes_can_be_skipped(tmp_path):
    env = job_environment(tmp_path, GRAPHTRACE_SKIP="collectives, gc,typo")
    done = python("-c", SMALL.format(before=""), env=env)
    rank = graphtrace.load_trace(tmp_path).ranks[0]
    assert done.stdout.endswith("0 False\n") and "names no probe 'typo'" in done.stderr
    assert [event.kind for event in rank.timeline] == ["span", "optimizer"] * 2
    assert {"spans", "stacks"} <= rank.probes and rank.probes.isdisjoint({"collectives", "gc"})


def test_a_probe_that_fails_turns_off_only_itself_and_says_so(tmp_path):
    changed = "torch.distributed.all_reduce(torch.ones(1)); torch.distributed.ProcessGroup.unbox = None"
    done = python("-c", SMALL.format(before=changed), env=job_environment(tmp_path))
    trace = graphtrace.load_trace(tmp_path)
    assert done.stderr.count("graphtrace: not recording collectives") == 1
    assert [problem.cause for problem in trace.problems] == ["probe-stopped"] and not trace.ranks[0].gaps
    kinds = [event.kind for event in trace.ranks[0].timeline if event.kind != "gc"]
    assert kinds == ["collective", *["span", "optimizer"] * 2] and "collectives" not in trace.ranks[0].probes
