"""Findings about ranks whose orders differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from graphtrace._text import count, ranks
from graphtrace.analyze.analysis import Analysis, order_is_reliable
from graphtrace.analyze.finding import SEVERITIES, Finding, odd_ones_out, spot_at
from graphtrace.analyze.graphs.identity import common_prefix, role
from graphtrace.analyze.ranks.differences import Parting, Side
from graphtrace.analyze.ranks.programs import Family
from graphtrace.analyze.wording import functions_of, graph_phrase, graphs_phrase, listing, sentence, steps_phrase, times
from graphtrace.model import Graph

_MOST_FINDINGS = 12
_FIX = "Look for a branch that depends on the rank or on its data, and make all ranks take the same side."


def find_divergence(analysis: Analysis, fatal: Collection[Parting]) -> Iterator[Finding]:
    """`fatal` are the partings after which collectives cannot match."""
    alike: dict[tuple[str, object, object], list[Parting]] = defaultdict(list)
    for parting in analysis.partings:
        severity = "error" if parting in fatal else _severity(analysis, parting)
        what = bool(parting.odd.text) if parting.throughout else (parting.sides[0].text, parting.odd.text)
        alike[severity, tuple(parting.odd.members), what].append(parting)
    folded = [(key[0], partings) for key, partings in alike.items()]
    folded.sort(key=lambda item: SEVERITIES.index(item[0]))
    for severity, partings in folded[:_MOST_FINDINGS]:
        yield _finding(analysis, severity, partings)
    if rest := folded[_MOST_FINDINGS:]:
        odd = sorted({number for _, partings in rest for number in partings[0].odd.numbers})
        places = count(sum(len(partings) for _, partings in rest), "more place")
        yield Finding("divergence", "info", f"The order also differs at {places}, on {ranks(odd)}.")
    yield from _programs(analysis)
    yield from _counts(analysis)


def _severity(analysis: Analysis, parting: Parting) -> str:
    usual, odd = parting.sides[:2]
    shared = usual.members[0].order.counts.keys() & odd.members[0].order.counts.keys()
    letters = set(usual.text + odd.text)
    # Work that only one side has can call shared functions too, as an evaluation on rank 0 does.
    own_work = not letters & shared or (not (usual.text and odd.text) and not letters <= shared)
    return "info" if own_work or _in_warm_up(analysis, parting) else "warning"


def _in_warm_up(analysis: Analysis, parting: Parting) -> bool:
    return parting.step is None and len(analysis.steps[parting.odd.rank.number]) > 0


def _finding(analysis: Analysis, severity: str, partings: list[Parting]) -> Finding:
    first = partings[0]
    odd = first.odd
    involved = [graph for parting in partings[:8] for graphs in parting.changes(parting.odd) for graph in graphs]
    involved = involved or odd.graphs()
    where = "in the warm-up" if _in_warm_up(analysis, first) else "" if first.step is None else f"at step {first.step}"
    where = f"{where} (index {odd.start})" if where else f"at index {odd.start}"
    if first.throughout:
        text = _throughout(partings, where)
    else:
        text = f"{where}, {what_happened(first)}{_afterwards(partings, severity)}"
    return Finding(
        "divergence",
        severity,
        sentence(text),
        first.blamed_ranks,
        first.step,
        odd.start,
        functions_of(involved),
        [f"{ranks(side.numbers)}: {_context(side)}" for side in first.sides[:8]],
        None if severity == "info" else _FIX,
        spot_at(odd.rank, odd.start),
    )


def what_happened(parting: Parting) -> str:
    norm, others = parting.sides[0], parting.sides[1:]
    if not parting.blamed:
        return listing([f"{ranks(side.numbers)} ran {_ran(side)}" for side in parting.sides], "but")
    if len(others) > 1:
        deeds = [f"{ranks(side.numbers)} {_deed(parting, side)}" for side in others]
        return f"{listing(deeds)}, unlike {ranks(norm.numbers)}"
    return f"{ranks(parting.odd.numbers)} {_deed(parting, parting.odd)}, unlike {ranks(norm.numbers)}"


def _ran(side: Side) -> str:
    return graphs_phrase(side.graphs(), "then") or "nothing"


def _deed(parting: Parting, side: Side) -> str:
    missing, extra = parting.changes(side)
    order = side.members[0].order
    if missing and extra:
        return f"ran {graphs_phrase(extra)} instead of {graphs_phrase(missing)}"
    if missing and side.start == len(order.text) and len(missing) >= len(order.segmenter.usual):
        return f"ended without running {graphs_phrase(missing)}"
    if missing:
        return f"skipped {graphs_phrase(missing)}"
    return f"ran an extra {graphs_phrase(extra)}" if extra else f"changed the order to {_ran(side)}"


def _afterwards(partings: list[Parting], severity: str) -> str:
    if later := [parting.step for parting in partings[1:] if parting.step is not None]:
        return f"; the same happens at {steps_phrase(later)}"
    if severity == "error":
        return ", so their collectives cannot match"
    return "; the ranks agree again afterwards" if partings[0].rejoined else ""


def _throughout(partings: list[Parting], where: str) -> str:
    running, others = sorted(partings[0].sides, key=lambda side: not side.text)
    graphs = [graph for parting in partings for side in parting.sides for graph in side.graphs()]
    runs = running.members[0].order.counts[running.text]
    order = others.members[0].order
    trained = {order.alphabet.roles[letter].definition for letter in order.counts.keys() & order.alphabet.forward}
    evaluates = all(graph.kind == "inference" for graph in graphs) and role(graphs[0]).definition in trained
    who = f"only {ranks(running.numbers)} ran {graphs_phrase(graphs)}{' without gradients' * evaluates}"
    return f"{who}, {times(runs)}, first {where}; {ranks(others.numbers)} never did"


def _context(side: Side) -> str:
    """What a side ran from the parting on."""
    executions = side.rank.executions
    shown = executions[side.start : side.start + min(max(side.end - side.start + 1, 2), 6)]
    names = [graph_phrase(execution.graph) for execution in shown]
    return f"from index {side.start}: {' → '.join(names)}" if names else "no further graph"


def _usual_graphs(family: Family) -> list[Graph]:
    layout, rank = family.layout, family.reference.ranks[0]
    start, end = (0, 50) if layout.usual is None else (layout.first[layout.usual], layout.end[layout.usual])
    return [execution.graph for execution in rank.executions[int(start) : int(end)]]


def _programs(analysis: Analysis) -> Iterator[Finding]:
    """Families are not compared with each other, but that there are several is worth knowing."""
    families = sorted(analysis.families, key=lambda family: -len(family.numbers))
    if len(families) < 2:
        return
    steps = [_usual_graphs(family) for family in families[:8]]
    first, second = (family.reference for family in families[:2])
    index = common_prefix(first.text, second.text)
    stages = first.counts.keys() != second.counts.keys() or bool(first.counts.keys() & analysis.alphabet.backward)
    majority = 2 * len(families[0].numbers) > sum(len(family.numbers) for family in families)
    parts = [f"{ranks(f.numbers)} ran {graphs_phrase(step, 'then')}" for f, step in zip(families, steps, strict=False)]
    opening = "the usual step differs between ranks" + (", as it does between pipeline stages" if stages else "")
    yield Finding(
        "divergence",
        "info" if stages else "warning",
        sentence(f"{opening}: {listing(parts, 'but', 3)}"),
        sorted(number for family in families[1:] for number in family.numbers) if majority and not stages else [],
        analysis.step_at(second.numbers[0], index),
        index,
        functions_of(graph for step in steps for graph in step),
        parts if len(parts) > 3 else [],
        None if stages else _FIX,
        spot_at(second.ranks[0], index),
    )


def _counts(analysis: Analysis) -> Iterator[Finding]:
    """Where PyTorch's own record does not say which graph ran, it still says how many did."""
    if all(order_is_reliable(order.ranks[0]) for order in analysis.orders):
        return
    by_length: dict[int, list[int]] = defaultdict(list)
    for order in analysis.orders:
        by_length[len(order.text)] += order.numbers
    if len(by_length) > 1:
        parts = [f"{length:,} on {ranks(numbers)}" for length, numbers in by_length.items()]
        message = f"The ranks ran different numbers of graphs: {listing(parts)}."
        odd = odd_ones_out(list(by_length.values()))
        yield Finding("divergence", "warning", message, odd, fix="Record with graphtrace installed to see where.")
