"""How the job ended, inferred from its graphs alone: for traces without recorded collectives. At most one finding."""

from __future__ import annotations

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Results
from graphtrace.analyze.checks.job_end.coverage import coverage
from graphtrace.analyze.checks.job_end.inferred.crashed import crashed
from graphtrace.analyze.checks.job_end.inferred.died import died
from graphtrace.analyze.checks.job_end.inferred.hang import hang
from graphtrace.analyze.checks.job_end.inferred.killed import killed
from graphtrace.analyze.checks.job_end.inferred.last_places import ranks_with_a_known_end
from graphtrace.analyze.checks.job_end.inferred.running import running
from graphtrace.analyze.checks.job_end.inferred.verdict import JobEnd
from graphtrace.analyze.ranks.gaps import lost_end
from graphtrace.analyze.ranks.order import ran_to_end


def check(analysis: Analysis) -> Results:
    known = ranks_with_a_known_end(analysis)
    numbers = [rank.number for rank in known if not lost_end(rank)]
    if all(map(ran_to_end, known)):
        yield from coverage(numbers, None)
        return
    end = JobEnd(analysis)
    doubt, sees_deaths = None, True
    match end.judge():
        case "crash", places:
            yield crashed(end, places)
        case "death", places:
            yield died(end, places)
        case "hang", places:
            yield hang(end, places)
        case _:
            yield running(end) if end.running else killed(end)
            doubt, sees_deaths = end.doubt, not end.on_device or bool(end.running)
    yield from coverage(numbers, doubt, sees_deaths=sees_deaths)
