"""What changed between two runs. Functions are matched by name, so moved ids, lines and folders are no change."""

from __future__ import annotations

import os
from collections.abc import Iterator

from graphtrace._text import count, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.diff.cache import compare_caches
from graphtrace.analyze.diff.changes import Change, Diff
from graphtrace.analyze.diff.functions import pair_functions
from graphtrace.analyze.diff.order import compare_order, has_usable_order, usual_calls
from graphtrace.analyze.diff.outcomes import compare_outcomes
from graphtrace.analyze.diff.structure import compare_functions
from graphtrace.analyze.diff.times import compare_times, time_change
from graphtrace.analyze.ranks.gaps import lost_compiles
from graphtrace.model import Trace, TraceError

__all__ = ["Change", "Diff", "diff"]

_MOST_CACHES = 16  # ranks; each look-up in the cache is a record of some 70 kB


def diff(before: Trace, after: Trace) -> Diff:
    """Compares two loaded runs, rank by rank. `differs` is true if their structure does."""
    for given in (before, after):
        if isinstance(given, str | os.PathLike):
            raise TraceError("diff compares loaded runs; pass graphtrace.load_trace(path)")
        if given.is_profile_alone:
            raise TraceError("a profile names no functions to compare; pass the TORCH_TRACE folder of each run")
    old, new = Analysis(before), Analysis(after)
    numbers = [(n, n) for n in before.ranks if n in after.ranks] or [(min(before.ranks), min(after.ranks))]
    numbers = [(a, b) for a, b in numbers if not (lost_compiles(before.ranks[a]) or lost_compiles(after.ranks[b]))]
    result = Diff(not_compared=list(_not_compared(old, new)))
    folded: dict[tuple[str, str], Change] = {}
    known: dict[str, None] = {}
    for old_number, new_number in numbers:
        pairs = pair_functions(before.ranks[old_number], after.ranks[new_number])
        changes = [*compare_functions(pairs), *compare_order(old, old_number, new, new_number, pairs)]
        changes += compare_caches(pairs) if (old_number, new_number) in numbers[:_MOST_CACHES] else []
        for change in changes:
            kept = folded.setdefault((change.kind, change.message), change)
            kept.regression |= change.regression
            kept.ranks += [new_number] * (kept.ranks[-1:] != [new_number])
        in_both = (pair for pair in pairs if pair.before.graphs and pair.after.graphs)
        known |= dict.fromkeys(pair.name for pair in in_both if not pair.backend_change)
        if (old_number, new_number) == numbers[0]:
            result.times = list(compare_times(old, old_number, new, new_number, pairs))
            result.usual_step = (usual_calls(old, old_number, pairs, 0), usual_calls(new, new_number, pairs, 1))
    pace = time_change(old.step_timer(numbers[0][0]), new.step_timer(numbers[0][1])) if numbers else ()
    of_the_runs = [*_sizes(before, after), *compare_outcomes(old, new, folded.values()), *pace]
    result.changes = sorted([*of_the_runs, *folded.values()], key=Change.importance)
    result.compared_ranks = [number for _, number in numbers]
    changed = {change.function for change in result.changes if change.structural}
    result.unchanged = [name for name in known if name not in changed]
    return result


def _sizes(before: Trace, after: Trace) -> Iterator[Change]:
    old, new = (len(trace.ranks) + len(trace.missing_ranks) for trace in (before, after))
    if old != new:
        yield Change("ranks", f"The job went from {count(old, 'rank')} to {new:,}.")
    if before.torch_version and after.torch_version and before.torch_version != after.torch_version:
        yield Change("version", f"torch {before.torch_version} became {after.torch_version}.")


def _not_compared(old: Analysis, new: Analysis) -> Iterator[str]:
    beyond = [rank for number, rank in new.trace.ranks.items() if number in old.trace.ranks][_MOST_CACHES:]
    if missed := [rank.number for rank in beyond if any(graph.cache == "miss" for graph in rank.graphs)]:
        yield f"the cache keys of {ranks(missed)}: only those of the first {_MOST_CACHES} ranks are read"
    was, now = old.step_count, new.step_count
    if was and now and was.source is not now.source and was.steps != now.steps:
        yield f"like steps with like: the run before has {was}, and the run after {now}"
    for name, analysis, other in (("before", old, new), ("after", new, old)):
        every = analysis.trace.ranks
        if only := every.keys() - other.trace.ranks.keys():
            yield f"{ranks(only)}: only in the run {name}"
        if unordered := [n for n, rank in every.items() if rank.graphs and not has_usable_order(analysis, n)]:
            yield f"order and times of {ranks(unordered)}: the run {name} has no usable execution order"
        if analysis.incomplete:
            yield f"the later order and times of {ranks(analysis.incomplete)}: the run {name} lost executions"
        if lost := [number for number, rank in every.items() if lost_compiles(rank)]:
            yield f"{ranks(lost)}: the run {name} lost the records of its compiles"
        if not all(graph.fingerprint for rank in every.values() for graph in rank.graphs):
            yield f"the ops of some graphs: the run {name} lacks their dumps"
        if analysis.trace.problems:
            yield f"what could not be read: {count(len(analysis.trace.problems), 'problem')} in the run {name}"
