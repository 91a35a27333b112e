"""Under scripts/stress.py a job behaves as it does with GRAPHTRACE=0, and its trace is whole or says that it is not.

GRAPHTRACE_STRESS_SEEDS=150 makes a longer run.
"""

import json
import os
import signal
from collections import Counter

import pytest

from tests.record.helpers import run_jobs

SEEDS = range(int(os.environ.get("GRAPHTRACE_STRESS_SEEDS", 12)))
SEEDS_A_PROCESS = 50


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stress")
    for first in SEEDS[::SEEDS_A_PROCESS]:
        job = run_jobs("stress.py", folder, *SEEDS[first : first + SEEDS_A_PROCESS])
    return job


def what_it_did(job):
    """The main process's account first."""
    accounts = [json.loads(file.read_text()) for file in job.folder.glob("done-*.json")]
    assert accounts, job.output
    accounts.sort(key=lambda account: account["is_child"])
    assert job.status == (-signal.SIGKILL if accounts[0]["trouble"] == "kill" else 0), job.output
    assert [fault for account in accounts for fault in account["swallowed"] + account["failed_children"]] == []
    return accounts


def test_the_job_itself_is_sound_without_graphtrace(tmp_path):
    plain = run_jobs("stress.py", tmp_path, *SEEDS[:3], GRAPHTRACE=0)
    assert sum(what_it_did(plain(seed))[0]["raised"] for seed in SEEDS[:3]) > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_the_job_is_unharmed_and_the_trace_is_true(job, seed):
    done = job(seed)
    main, *children = accounts = what_it_did(done)
    trouble, rank = main["trouble"], done.rank
    assert [line for line in done.output.splitlines() if line not in done.warnings and "[Gloo]" not in line] == []
    assert len(done.warnings) <= (trouble in ("full disk", "removal"))
    assert rank.ended == (trouble != "kill")

    events = rank.timeline.to_columns()
    recorded = Counter(kind for kind in events["kind"].tolist() if kind != "gc")
    begun, finished = (sum((Counter(each[key]) for each in accounts), Counter()) for key in ("begun", "done"))
    lost = sum(gap.count for gap in rank.gaps)
    # The call that a fork interrupts can be in either process's account, and in either's record.
    assert all(recorded[name] <= begun[name] + len(children) for name in recorded)
    assert all(recorded[name] + lost >= finished[name] - len(children) for name in begun)
    # `with` cannot promise to leave what it has entered, if an exception comes just then.
    unended = Counter(events["outcome"][events["outcome"] != "returned"].tolist())
    assert unended.total() <= sum(account["raised"] for account in accounts) + len(children)
    assert set(events["kind"][events["outcome"] == "open"]) <= {"span", "optimizer", "loader"}
    numbers = [event.number for event in rank.timeline if event.site.series == "group 0"]
    assert numbers == list(range(numbers[0], numbers[0] + len(numbers))) and numbers[-1] + 1 >= finished["collective"]
    assert all(mark.label.startswith("label ") for mark in rank.marks)
    if trouble == "removal":
        assert set(done.problems) <= {"log-removed", "gap"} and [gap.index for gap in rank.gaps] in ([], [0])
    elif trouble == "full disk":
        assert lost == 0 and (done.problems == [] or "dumps-lost" in done.problems)
    else:
        assert lost == 0 and done.problems == []
