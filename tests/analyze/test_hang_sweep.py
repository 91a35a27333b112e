"""Simulated jobs with one fault or none. No healthy rank is ever blamed, and the faulty one is where the facts tell."""

import random
from dataclasses import dataclass

import pytest

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Linked
from graphtrace.analyze.checks import job_end
from graphtrace.analyze.checks.collective_mismatch import as_recorded
from graphtrace.analyze.finding import Finding
from tests.analyze.simulated import simulate
from tests.analyze.simulated_jobs import ENDS, ODD_CALLS, STALLS, Layout
from tests.analyze.simulated_records import lose_events

BATCHES, RUNS_A_BATCH = 4, 500


@dataclass
class Run:
    layout: Layout
    fault: str | None
    culprit: int
    ending: str
    backend: str
    harm: str | None  # to the record

    @classmethod
    def random(cls, rng):
        layout = Layout.random(rng)
        fault = rng.choice([None, None, *STALLS, *ENDS, *ODD_CALLS])
        ending = rng.choice(["killed", "running", *["timeout", "alone"] * bool(fault)])
        backend, harm = rng.choice(["gloo"] * 4 + ["nccl"]), rng.choice([None] * 4 + ["gap", "gap", "tail", "missing"])
        return cls(layout, fault, rng.randrange(layout.size), ending, backend, harm)

    def trace(self, rng):
        layout, victim = self.layout, rng.randrange(self.layout.size)
        faulty = layout.program(self.culprit, self.fault, rng.randint(4, layout.steps - 1), rng)
        trace = simulate(
            lambda rank: faulty if rank == self.culprit else layout.program(rank),
            layout.size,
            groups=layout.groups,
            ending=self.ending,
            wait_s=400 if self.ending == "running" else 20,
            at_ms=None if self.fault else rng.uniform(5, 9000 if layout.saves else 600),
            seed=rng.random(),
            backend=self.backend,
            skew_ms=rng.choice([0, 5000]),
            missing=[victim] * (self.harm == "missing"),
        )
        if self.harm in ("gap", "tail") and (events := len(trace.ranks[victim].timeline)) > 8:
            first = rng.randrange(events // 2)
            lose_events(trace, victim, first, events if self.harm == "tail" else first + rng.randint(1, 3))
        return trace

    @property
    def is_decided(self):
        """Odd calls need a majority in every group. A death is hidden if the launcher ends all ranks at once."""
        if self.fault is None or self.harm in ("tail", "missing"):
            return False
        if self.fault in ODD_CALLS:
            return self.layout.replicas == self.layout.size > 2
        return not (self.fault == "die" and self.ending == "timeout")


def findings_of(trace):
    analysis = Analysis(trace)
    results = [*job_end.check(analysis), *as_recorded.check(analysis)]
    found = [result.finding if isinstance(result, Linked) else result for result in results]
    return [finding for finding in found if isinstance(finding, Finding)]


@pytest.mark.parametrize("batch", range(BATCHES))
def test_only_the_planted_rank_is_blamed(batch):
    wrong = []
    for seed in range(batch * RUNS_A_BATCH, (batch + 1) * RUNS_A_BATCH):
        run = Run.random(rng := random.Random(seed))
        errors = [finding for finding in findings_of(run.trace(rng)) if finding.severity == "error"]
        blamed = {number for finding in errors for number in finding.ranks}
        if blamed - {run.culprit} or (run.is_decided and not blamed) or (errors and not run.fault):
            wrong.append((seed, run, [finding.message for finding in errors]))
    assert wrong == []


def test_a_fault_makes_one_error_with_the_rest_under_it():
    for seed in range(150):
        run = Run.random(rng := random.Random(seed))
        if run.is_decided and run.fault not in ODD_CALLS:
            findings = graphtrace.diagnose(run.trace(rng)).findings
            causes = [finding for finding in findings if finding.severity == "error" and not finding.cause]
            assert causes == findings[:1], (seed, run)
