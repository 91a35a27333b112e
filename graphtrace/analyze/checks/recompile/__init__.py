"""`recompile` and `recompile-limit`, by the function that first met each change."""

from __future__ import annotations

from collections import defaultdict

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import Recompiled
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.checks.recompile.episodes import Episode, episodes_of
from graphtrace.analyze.checks.recompile.recompile import History, recompile_finding
from graphtrace.analyze.checks.recompile.recompile_limit import EagerSteps, limit_finding
from graphtrace.analyze.evidence.compile_events import (
    PlacedEvent,
    compiles_checked,
    placed_events,
    shared_frame_compiles,
)
from graphtrace.analyze.graphs.identity import Definition


def check(analysis: Analysis) -> Results:
    yield from compiles_checked(analysis)
    events = placed_events(analysis, "recompile", "recompile-limit")
    episodes = episodes_of(placed for placed in events if placed.compile not in shared_frame_compiles(analysis))
    limits: dict[Definition, list[PlacedEvent]] = defaultdict(list)
    for episode in episodes:
        if episode.lead.event.kind == "recompile-limit":
            limits[episode.lead.definition] += episode.members
    eager_steps = EagerSteps(analysis)
    for function, by_rank in _histories([each for each in episodes if each.lead.event.kind == "recompile"]).items():
        history = max(by_rank.values(), key=lambda each: len(each.own))
        limit = next((placed for placed in limits.get(function, ()) if placed.rank is history.rank), None)
        finding = recompile_finding(analysis, by_rank, history, limit, eager_steps)
        functions = {placed.definition for each in by_rank.values() for placed in each.compiles}
        yield Linked(finding, explains=list(map(Recompiled, functions)), cost_ns=history.cost_ns)
    for function, refused in limits.items():
        finding, cost_ns = limit_finding(analysis, refused, eager_steps), eager_steps.cost_ns(refused[0])
        yield Linked(finding, [limit.ran_eagerly for limit in refused], [Recompiled(function)], cost_ns=cost_ns)


def _histories(episodes: list[Episode]) -> dict[Definition, dict[int, History]]:
    """By function and rank. One that only ever followed others has none: it is told of in theirs."""
    histories: dict[Definition, dict[int, History]] = {episode.lead.definition: {} for episode in episodes}
    for episode in episodes:
        lead = episode.lead
        shares: dict[Definition, list[PlacedEvent]] = defaultdict(list)
        for placed in episode.members:
            shares[placed.definition if placed.definition in histories else lead.definition].append(placed)
        for function, members in shares.items():
            history = histories[function].setdefault(lead.rank.number, History(lead.rank))
            history.compiles += members
            if function == lead.definition:
                history.own.append(lead)
            else:
                history.followed.append((members[0], lead))
    return histories
