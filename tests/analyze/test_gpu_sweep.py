"""Modelled GPU jobs with one fault or none, read from real logs. No healthy rank is blamed, and no healthy job alarms.

GRAPHTRACE_GPU_SEEDS=1000 runs the whole sweep, and 5000:6000 another.
"""

import os
import random
from dataclasses import dataclass, replace

import pytest

import graphtrace
from tests.analyze.simulated_device_jobs import DELAYS, ENDS, STALLS, Training
from tests.analyze.simulated_logs import through_logs
from tests.analyze.simulated_records import MS, PROBES

SEEDS = range(*map(int, os.environ.get("GRAPHTRACE_GPU_SEEDS", "200").split(":")))
RUNS_A_BATCH = 100
ALARMS_AMONG_NOTES = ("slow-step", "slowdown")


@dataclass
class Run:
    job: Training
    options: dict

    @classmethod
    def random(cls, rng):
        job = Training.random(rng)
        options = {
            "seed": rng.random(),
            "depth": rng.choice([1024, 1024, 1000, 512, 2048]),
            "status": rng.choice(["plain", "plain", "timed", None]),
            "skew_ms": rng.choice([0, 0, 5000]),
            "probes": rng.choice([PROBES] * 6 + [(), (), PROBES - {"collectives"}]),
            "missing": [rng.randrange(job.layout.size)] * (rng.random() < 0.05),
            "ending": rng.choice(["killed", "killed", "running"]),
        }
        if job.fault in ENDS and rng.random() < 0.6:
            options |= {"ending": "launcher", "wait_s": rng.choice([0.1, 1, 5, 30])}
        elif job.fault not in (*STALLS, *ENDS) and rng.random() < 0.6:
            whole_ms = job.simulate(**options).duration_ns / MS - 2 * options["skew_ms"]
            options["at_ms"] = rng.uniform(5, max(whole_ms, 100))
        return cls(job, options)

    @property
    def is_healthy(self):
        """A delay that is hidden behind the GPU's work does no harm."""
        if self.job.fault not in DELAYS:
            return self.job.fault is None
        options = {name: self.options[name] for name in ("seed", "depth")}
        ours, without = (job.simulate(**options).duration_ns for job in (self.job, replace(self.job, fault=None)))
        return ours - without < self.job.delay_ms * MS

    @property
    def is_decided(self):
        """Whether the facts must name the culprit."""
        job, options = self.job, self.options
        if job.culprit in options["missing"] or job.fault in (None, *DELAYS):
            return False
        if job.fault in ("out of memory", "raise"):
            return True
        has_facts = options["probes"] == PROBES and not options["missing"]
        return has_facts and (job.fault == "loader" or (job.fault == "python" and options["status"] and self.is_plain))

    @property
    def is_plain(self):
        """The status of sends and receives is not understood."""
        return self.job.layout.stages == 1

    def faults_in(self, diagnosis):
        job, found = self.job, diagnosis.findings
        blamed = {number for finding in found if finding.severity != "info" for number in finding.ranks}
        blamed |= {number for finding in found if finding.kind in ALARMS_AMONG_NOTES for number in finding.ranks}
        alarms = [f for f in found if f.kind != "killed" and (f.severity != "info" or f.kind in ALARMS_AMONG_NOTES)]
        if blamed - {job.culprit}:
            yield "a healthy rank is blamed"
        if alarms and self.is_healthy:
            yield "a healthy job raises an alarm"
        if job.fault in DELAYS and any(finding.severity == "error" for finding in found):
            yield "a slow job is called broken"
        if self.is_decided and not blamed:
            yield "the culprit is not named"
        is_unsure = any(
            line.startswith(("hangs", "deaths")[: 1 + (job.fault in ENDS)]) for line in diagnosis.not_checked
        )
        is_unsure |= bool(self.options["missing"])
        if job.fault in (*STALLS, *ENDS) and not (is_unsure or any(finding.severity == "error" for finding in found)):
            yield "the fault is listed as checked"
        has_stood = (
            job.fault in (*STALLS, *ENDS) and self.options["ending"] != "launcher" and not self.options["missing"]
        )
        if has_stood and any(
            "making progress" in each.message or "no sign of a hang" in each.message for each in found
        ):
            yield "a job that stood still is said to move"
        if any("stragglers" in line for line in diagnosis.checked):
            yield "stragglers are listed as checked"


@pytest.mark.parametrize("first", SEEDS[::RUNS_A_BATCH])
def test_no_wrong_blame_and_no_false_alarm(first, tmp_path):
    wrong = []
    for seed in range(first, min(first + RUNS_A_BATCH, SEEDS.stop)):
        run = Run.random(random.Random(seed))
        diagnosis = graphtrace.diagnose(through_logs(run.job.simulate(**run.options), tmp_path / str(seed)))
        if faults := list(run.faults_in(diagnosis)):
            wrong.append((seed, faults, run, [finding.message for finding in diagnosis.findings]))
    assert wrong == []
