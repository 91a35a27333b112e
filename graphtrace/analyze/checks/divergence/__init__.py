"""`divergence`: the ranks' orders differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from graphtrace._text import count, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.check_results import Checked, NotChecked, Results, Topic
from graphtrace.analyze.checks.divergence.between_programs import different_programs
from graphtrace.analyze.checks.divergence.within_a_program import order_differences
from graphtrace.analyze.finding import Finding, odd_ones_out
from graphtrace.analyze.ranks.order import order_is_reliable
from graphtrace.analyze.steps.table import LOST
from graphtrace.analyze.wording import listing


def check(analysis: Analysis) -> Results:
    yield from _coverage(analysis)
    yield from order_differences(analysis)
    yield from different_programs(analysis)
    yield from _different_lengths(analysis)


def _coverage(analysis: Analysis) -> Results:
    for program in analysis.programs:
        if len(program.numbers) > 1:
            # The reference is compared only as far as some other rank's record goes.
            shown = sorted(_steps_seen(analysis, number) for number in program.numbers)[-2]
            whole = analysis.incomplete.isdisjoint(program.numbers)
            steps = count(len(analysis.steps[program.reference.numbers[0]]) if whole else shown, "step")
            yield Checked(Topic.ORDER, f"the order of graphs on {ranks(program.numbers)}, over {steps}")
    if len(analysis.programs) > 1:
        groups = listing([ranks(program.numbers) for program in analysis.programs])
        yield NotChecked(Topic.ORDER, f"order and lateness between {groups}: they run different programs")
    if numbers := [number for number, member in analysis.alignments.items() if not member.complete]:
        text = f"the later order of {ranks(numbers)}: it differs from the others' at too many places"
        yield NotChecked(Topic.ORDER, text)


def _steps_seen(analysis: Analysis, number: int) -> int:
    return int(np.count_nonzero(analysis.steps[number].pattern != LOST))


def _different_lengths(analysis: Analysis) -> Iterator[Finding]:
    """Where PyTorch's own record does not say which graph ran, it still says how many did."""
    orders = [order for order in analysis.orders if order.ranks[0].order_source != "profile"]
    if all(order_is_reliable(order.ranks[0]) for order in orders):
        return
    by_length: dict[int, list[int]] = defaultdict(list)
    for order in orders:
        by_length[len(order.text)] += order.numbers
    if len(by_length) > 1:
        parts = [f"{length:,} on {ranks(numbers)}" for length, numbers in by_length.items()]
        message = f"The ranks ran different numbers of graphs: {listing(parts)}."
        odd = odd_ones_out(list(by_length.values()))
        yield Finding("divergence", "warning", message, odd, fix="Record with graphtrace installed to see where.")
