"""A rank skipped, added, replaced or reordered a graph, unlike others that run the same program."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from graphtrace._text import count, ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import CaughtException, RanEagerly
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.evidence.unmatched_collectives import fatal_differences
from graphtrace.analyze.finding import SEVERITIES, Finding, Spot, spot_at
from graphtrace.analyze.graphs.identity import role
from graphtrace.analyze.ranks.blame import Side
from graphtrace.analyze.ranks.difference_wording import what_happened
from graphtrace.analyze.ranks.differences import OrderDifference
from graphtrace.analyze.steps.table import StepPlace
from graphtrace.analyze.wording import functions_of, graph_phrase, graphs_phrase, sentence, steps_phrase, times

_MOST_FINDINGS = 12
_MOST_DETAILS = 8
FIX = "Look for a branch that depends on the rank or on its data, and make all ranks take the same side."


def order_differences(analysis: Analysis) -> Results:
    """Repeats of one difference make one finding."""
    fatal = fatal_differences(analysis)
    alike: dict[tuple[str, object, object], list[OrderDifference]] = defaultdict(list)
    for difference in analysis.differences:
        severity = "error" if difference in fatal else _severity(analysis, difference)
        what = bool(difference.odd.text) if difference.one_sided else (difference.sides[0].text, difference.odd.text)
        alike[severity, tuple(difference.odd.members), what].append(difference)
    folded = [(key[0], differences) for key, differences in alike.items()]
    folded.sort(key=lambda item: SEVERITIES.index(item[0]))
    for severity, differences in folded[:_MOST_FINDINGS]:
        reasons = [*differences, *_reasons(differences[0])]
        yield Linked(_finding(analysis, severity, differences), explains=differences, follows_from=reasons)
    if rest := folded[_MOST_FINDINGS:]:
        odd = sorted({number for _, differences in rest for number in differences[0].odd.numbers})
        places = count(sum(len(differences) for _, differences in rest), "more place")
        yield Finding("divergence", "info", f"The order also differs at {places}, on {ranks(odd)}.")


def _reasons(difference: OrderDifference) -> Iterator[Hashable]:
    """What would make a side leave graphs out: an exception just before, or a function that Dynamo gave up on."""
    for side, other in (difference.sides[:2], difference.sides[1::-1]):
        left_out = other.graphs(Counter(other.text) - Counter(side.text))
        yield from (RanEagerly(side.rank.number, role(graph).definition) for graph in left_out)
        if left_out:
            yield CaughtException(side.rank.number, side.start)


def _severity(analysis: Analysis, difference: OrderDifference) -> str:
    if difference.is_evaluation:
        return "info"
    usual, odd = difference.sides[:2]
    letters = set(usual.text + odd.text)
    shared = {letter for letter in letters if all(letter in side.members[0].order.whole_text for side in (usual, odd))}
    # Work that only one side has can call shared functions too, as an evaluation on rank 0 does.
    own_work = not shared or (not (usual.text and odd.text) and letters != shared)
    return "info" if own_work or _in_warm_up(analysis, difference) else "warning"


def _in_warm_up(analysis: Analysis, difference: OrderDifference) -> bool:
    return difference.step is None and len(analysis.steps[difference.odd.rank.number]) > 0


def _finding(analysis: Analysis, severity: str, differences: list[OrderDifference]) -> Finding:
    first = differences[0]
    if first.is_evaluation and severity == "info":
        first = replace(first, blamed=[])
    odd = first.odd
    involved = [graph for each in differences[:_MOST_DETAILS] for graphs in each.changes(each.odd) for graph in graphs]
    involved = involved or odd.graphs()
    where = "" if first.step is None else str(StepPlace(first.step, first.is_after))
    where = "in the warm-up" if _in_warm_up(analysis, first) else where
    where = f"{where} (index {_index(analysis, odd)})" if where else f"at index {_index(analysis, odd)}"
    if first.one_sided:
        text = _only_some_ranks_ran(differences, where)
    else:
        text = f"{where}, {what_happened(first)}{_afterwards(differences, severity)}"
    return Finding(
        "divergence",
        severity,
        sentence(text),
        first.blamed_ranks,
        first.step,
        odd.start,
        functions_of(involved),
        [f"{ranks(side.numbers)}: {_context(analysis, side)}" for side in first.sides[:_MOST_DETAILS]],
        None if severity == "info" else FIX,
        _spot(first),
    )


def _spot(difference: OrderDifference) -> Spot:
    """Where graphs were only left out, it names the first of them, on the odd rank if that has one."""
    usual, odd = difference.sides[:2]
    spot, (left_out, added) = spot_at(odd.rank, odd.start), difference.changes(odd)
    if added or not left_out:
        return spot
    own = [graph for graph in odd.rank.graphs if role(graph) == role(left_out[0])]
    if not own:
        return spot_at(usual.rank, usual.start)
    graph = next((graph for graph in own if graph.compile_id == left_out[0].compile_id), own[0])
    return replace(spot, graph=graph.name, skipped_before=odd.start)


def _afterwards(differences: list[OrderDifference], severity: str) -> str:
    if later := [difference.step for difference in differences[1:] if difference.step is not None]:
        return f"; the same happens {'after' if differences[0].is_after else 'at'} {steps_phrase(later)}"
    if severity == "error":
        return ", so their collectives cannot match"
    return "; the ranks agree again afterwards" if differences[0].rejoined else ""


def _only_some_ranks_ran(differences: list[OrderDifference], where: str) -> str:
    running, others = sorted(differences[0].sides, key=lambda side: not side.text)
    graphs = [graph for difference in differences for side in difference.sides for graph in side.graphs()]
    runs = running.members[0].order.counts[running.text]
    order = others.members[0].order
    trained = {order.alphabet.roles[letter].definition for letter in order.counts.keys() & order.alphabet.forward}
    evaluates = all(graph.kind == "inference" for graph in graphs) and role(graphs[0]).definition in trained
    who = f"only {ranks(running.numbers)} ran {graphs_phrase(graphs)}{' without gradients' * evaluates}"
    return f"{who}, {times(runs)}, first {where}; {ranks(others.numbers)} never did"


def _index(analysis: Analysis, side: Side) -> int:
    return analysis.watching.index_in_the_run(side.rank, side.start) if analysis.watching else side.start


def _context(analysis: Analysis, side: Side) -> str:
    """What a side ran from the difference on."""
    executions = side.rank.executions
    shown = executions[side.start : side.start + min(max(side.end - side.start + 1, 2), 6)]
    names = [graph_phrase(execution.graph) for execution in shown]
    return f"from index {_index(analysis, side)}: {' → '.join(names)}" if names else "no further graph"
