"""Flight Recorder's status on real gloo ranks, and captures of CUDA graphs. scripts/status.py says what is faked."""

import pickle
from types import SimpleNamespace

import pytest

import graphtrace
from tests.record.helpers import SCRIPTS, events_of, place_of, python
from tests.support import job_environment


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """torch 2.8 has gloo's Flight Recorder off by default."""
    folder = tmp_path_factory.mktemp("status")
    env = job_environment(folder / "trace", TORCH_FR_BUFFER_SIZE=100, TORCH_DEVICE_BACKEND_AUTOLOAD=0)
    done = python(SCRIPTS / "status.py", env=env, cwd=folder)
    assert "graphtrace:" not in done.stderr
    return graphtrace.load_trace(folder / "trace"), done.stdout


def test_a_stall_has_each_groups_status_and_again_when_that_changes(job):
    rank = job[0].ranks[0]
    mark = rank.marks[0]
    told = [(s.group, s.enqueued, s.completed) for s in rank.group_statuses if s.time_ns > mark.time_ns]
    pair = mark.label.split()[-1]
    assert told[:2] == [("0", 5, 3), (pair, 2, 2)] and told[2] in [("0", 5, 4), ("0", 5, 5)]
    assert all("cpu" in status.devices and status.started is None for status in rank.group_statuses)


def test_a_capture_is_a_span_at_the_users_line_and_reaches_pytorch_unchanged(job):
    events = events_of(job[0].ranks[0], "captures")
    capture = "CUDA graph capture"
    assert [(e.name, e.outcome) for e in events] == [
        (capture, "returned"),
        ("captured", "returned"),
        (capture, "raised"),
    ]
    assert str(events[0].location) == place_of("status.py", "capture")
    assert events[0].start_ns + events[0].duration_ns > events[1].start_ns
    assert job[1].splitlines()[-1] == str([["begin", "relaxed"], "end"] * 2 + [["begin", "global"], "end"])


def test_inductors_own_captures_are_left_out(job):
    assert events_of(job[0].ranks[0], "by Inductor") == []


def test_a_finding_says_that_replays_are_not_seen(job):
    (finding,) = [each for each in graphtrace.diagnose(job[0]).findings if each.kind == "cudagraph-capture"]
    assert "Rank 0 captured 2 CUDA graphs (status.py:" in finding.message and "replays are not seen" in finding.message


def test_nccls_status_is_found_by_its_id_and_no_collective_is_listed(monkeypatch):
    """With fakes of NCCL's backend and of its dump, as PyTorch's headers describe them."""
    import torch

    from graphtrace.record import flight_recorder

    class Group:
        group_name, _device_types = "tp", (torch.device("cuda"),)

        def _get_backend(self, _device):
            return SimpleNamespace(name=lambda: "nccl", uid=3)

    def dump(with_collectives, *_):
        assert not with_collectives
        numbers = {"last_enqueued_collective": 9, "last_started_collective": 8, "last_completed_collective": 7}
        return pickle.dumps({"pg_status": {"0": dict.fromkeys(numbers, 1), "3": numbers}})

    monkeypatch.setitem(torch.distributed.distributed_c10d._world.pg_map, Group(), None)
    monkeypatch.setattr(torch._C._distributed_c10d, "_dump_nccl_trace", dump, raising=False)
    assert flight_recorder.statuses() == [
        {"group": "tp", "devices": ["cuda"], "enqueued": 9, "started": 8, "completed": 7}
    ]
    monkeypatch.setattr(torch.version, "hip", "6.4")
    assert flight_recorder.statuses() == []
