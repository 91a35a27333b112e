"""How the job ended, if not well: one finding for the cause, and one for what that did to the other ranks."""

from __future__ import annotations

from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Results
from graphtrace.analyze.checks.job_end import inferred
from graphtrace.analyze.checks.job_end.aftermath import aftermath
from graphtrace.analyze.checks.job_end.coverage import coverage
from graphtrace.analyze.checks.job_end.crashed import crashed, left_early, lost_a_peer
from graphtrace.analyze.checks.job_end.died import died, died_at_work
from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.checks.job_end.hang import conflict_hangs, stuck_alone, stuck_while_awaited, waits_in_vain
from graphtrace.analyze.checks.job_end.killed import killed
from graphtrace.analyze.checks.job_end.running import running
from graphtrace.analyze.checks.job_end.stalled_device import stalled_on_a_device
from graphtrace.analyze.evidence.last_state.standing import Fate, Standing, has_facts, standings

# Each gives its verdict or None. What can bring about another's signs comes before it.
_RULES = (
    conflict_hangs,
    crashed,
    stuck_while_awaited,
    left_early,
    died,
    stalled_on_a_device,
    stuck_alone,
    waits_in_vain,
    lost_a_peer,
    died_at_work,
)


def check(analysis: Analysis) -> Results:
    if not has_facts(analysis):
        yield from inferred.check(analysis)
        return
    known = [each for each in standings(analysis).values() if not each.is_lost or each.process.error]
    judged = [each.number for each in known if not each.is_lost]
    if all(map(_ended_well, known)):
        yield from coverage(judged, None)
        return
    for each in known:
        each.work_out_now()
    end = Ending(analysis, known)
    doubt, sees_deaths = None, True
    if end.conflict and not end.conflict.hangs and (end.first_failed or not end.running):
        yield from aftermath(end, told=[])
    elif verdict := next(filter(None, (rule(end) for rule in _RULES)), None):
        yield verdict.finding
        yield from aftermath(end, verdict.about)
        doubt = verdict.doubt
    else:
        yield running(end) if end.running else killed(end)
        doubt = end.doubt
        sees_deaths = not end.queues or bool(end.running)
    yield from coverage(judged, doubt, sees_deaths=sees_deaths)


def _ended_well(standing: Standing) -> bool:
    """A call that was refused, as for its arguments, and caught, has kept nobody waiting."""
    waited = any(call.absent or standing.still_ns >= thresholds.HANG_LEAST_NS for call in standing.calls)
    return standing.fate is Fate.EXITED and not waited
