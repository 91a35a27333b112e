"""The matching of the recorded collectives, which several checks ask for."""

from __future__ import annotations

from graphtrace.analyze.analysis import Analysis, once_per_analysis
from graphtrace.analyze.collectives.matching import Matching, match_collectives
from graphtrace.analyze.collectives.rank_calls import records_collectives


@once_per_analysis
def matched_collectives(analysis: Analysis) -> Matching:
    return match_collectives(analysis.trace)


def all_record_collectives(analysis: Analysis) -> bool:
    """If so, nothing about them needs to be inferred from the graphs' dumps."""
    return all(map(records_collectives, analysis.trace.ranks.values()))
