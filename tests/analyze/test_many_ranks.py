"""Large runs are analysed in forks, and their columns are not kept. No verdict depends on that."""

import gc
import os
import weakref

import numpy as np
import pytest

import graphtrace
from graphtrace import _cores, _recomputed
from graphtrace.analyze.evidence.slowdowns.rise import _lower_quartile, _medians_of_five
from graphtrace.analyze.medians import median, medians_of_lines
from graphtrace.read.summaries.packed import PackedTimeline
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import FOREVER, Call, Fetch, Optimize, Run


@pytest.fixture
def sparing(monkeypatch):
    monkeypatch.setattr(_cores, "_FEWEST_ITEMS", 4)
    monkeypatch.setattr(_cores, "_ITEMS_A_PART", 2)
    monkeypatch.setattr(_cores, "usable_cores", lambda: 2)
    monkeypatch.setattr(_recomputed, "_BUDGET_BYTES", 0)
    monkeypatch.setattr(_recomputed, "_FEWEST_KEPT", 20)
    with _cores.forks_allowed():
        yield


def program_with(fault):
    def program(rank):
        for step in range(30):
            is_odd = rank == 5 and step >= 12
            yield Fetch({"hang": FOREVER, "straggler": 300}.get(fault, 1) if is_odd else 1)
            yield Run("block", 5)
            if not (fault == "divergence" and is_odd and step == 12):
                yield Run("clip", 1)
            yield from (Call(), Optimize())

    return program


@pytest.mark.parametrize("fault", ["hang", "straggler", "divergence"])
def test_the_verdict_on_packed_ranks_from_forks_is_the_usual_one(fault, request):
    expected = graphtrace.diagnose(simulate(program_with(fault), 9))
    assert (expected.findings[0].kind, expected.findings[0].ranks) == (fault, [5])
    request.getfixturevalue("sparing")
    trace = simulate(program_with(fault), 9)
    for rank in trace.ranks.values():
        rank.timeline = PackedTimeline(rank.timeline)
    assert graphtrace.diagnose(trace).to_json() == expected.to_json()


def test_work_is_shared_out_and_comes_back_in_order(sparing):
    found = list(_cores.map_on_cores(lambda number: (number, os.getpid()), range(9)))
    assert [number for number, _ in found] == list(range(9)) and found[-1][1] != os.getpid()


def test_a_caller_of_the_library_is_never_forked():
    assert set(_cores.map_on_cores(lambda _: os.getpid(), range(2000))) == {os.getpid()}


def test_a_fork_that_raises_or_dies_ends_the_work(sparing):
    with pytest.raises(ZeroDivisionError):
        list(_cores.map_on_cores(lambda number: 1 / (number - 5), range(9)))
    with pytest.raises(MemoryError):
        list(_cores.map_on_cores(lambda number: number == 5 and os._exit(9), range(9)))


class Owner:
    @_recomputed.recomputed
    def column(self):
        return np.arange(3)


def test_only_the_latest_columns_are_held_and_no_owner_is(sparing):
    owners = [Owner() for _ in range(50)]
    assert all(owner.column.tolist() == [0, 1, 2] for owner in owners * 2)
    assert ["column" in vars(owner) for owner in owners] == [False] * 30 + [True] * 20
    last = weakref.ref(owners.pop())
    gc.collect()
    assert last() is None


@pytest.mark.parametrize("size", [12, 13, 14, 15, 200])
def test_the_quick_medians_are_numpys(size):
    values = np.random.default_rng(size).integers(0, 9, size) / 3
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, 2, "reflect"), 5)
    assert median(values) == np.median(values) and _lower_quartile(values) == pytest.approx(np.quantile(values, 0.25))
    assert np.array_equal(_medians_of_five(values), np.median(windows, axis=1))
    assert np.allclose(medians_of_lines(windows[:, :4]), np.median(windows[:, :4], axis=1))
