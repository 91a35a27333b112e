"""`slowdown`: steps became slower and stayed so, or keep growing."""

from __future__ import annotations

from graphtrace._text import ranks
from graphtrace.analyze import thresholds
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import RanEagerly, Recompiled
from graphtrace.analyze.check_results import Linked, NotChecked, Results, Topic
from graphtrace.analyze.checks.slowdown import sentence
from graphtrace.analyze.checks.slowdown.extra_time import OUTSIDE_EVENTS, ExtraTime
from graphtrace.analyze.evidence.slowdowns import Slowdown, slowdowns
from graphtrace.analyze.finding import Finding, spot_at
from graphtrace.analyze.graphs.identity import role
from graphtrace.analyze.graphs.launches import HOST_ONLY_KINDS
from graphtrace.analyze.steps.table import Source
from graphtrace.analyze.steps.waiting import tells_only_launches
from graphtrace.analyze.wording import functions_of, on_ranks

_MOST_RANKS = 64
_BUSY_MACHINE = "a busier machine would look the same"


def check(analysis: Analysis) -> Results:
    found = {number: each for number, each in slowdowns(analysis).items() if _may_matter(each)}
    extras = [ExtraTime(each) for each in list(found.values())[:_MOST_RANKS]]
    extras = [extra for extra in extras if _is_worth_telling(extra)]
    if ahead := [extra for extra in extras if _may_have_run_ahead(extra)]:
        step, why = ahead[0].slowdown.step, "until then the host may only have run ahead of the device"
        yield NotChecked(Topic.STEP_TIMES, f"a slowdown at step {step}: {why}")
    if extras := [extra for extra in extras if extra not in ahead]:
        yield _linked(analysis, extras, set(found))


def _may_matter(slowdown: Slowdown) -> bool:
    return slowdown.lost_ns >= thresholds.TAKEOVER_LEAST_NS


def _is_worth_telling(extra: ExtraTime) -> bool:
    lost_ns = extra.slowdown.lost_ns
    if extra.slowdown.in_bursts and not (extra.place in HOST_ONLY_KINDS and _fetches_alike(extra.slowdown)):
        return False  # evaluations and checkpoints come in bursts too, and can begin late
    if extra.takeover or extra.is_marked:
        return bool(extra.takeover) or lost_ns >= thresholds.SLOWDOWN_LEAST_NS
    return lost_ns >= thresholds.PLAIN_SLOWDOWN_LEAST_NS


def _fetches_alike(slowdown: Slowdown) -> bool:
    steps, timeline = slowdown.timer.steps, slowdown.timer.rank.timeline
    times = timeline.start_ns[timeline.rows_of("loader")]
    counts = times.searchsorted(steps.end_ns) - times.searchsorted(steps.start_ns)
    return bool(counts[slowdown.after].mean() < thresholds.SLOWDOWN_RATIO * max(counts[slowdown.before].mean(), 1))


def _may_have_run_ahead(extra: ExtraTime) -> bool:
    """A host is quick until the queue of launches is full, and between the steps in which it waits for a result."""
    if not extra.after.launch_times:
        return False
    slowdown, steps = extra.slowdown, extra.slowdown.timer.steps
    before, after = (steps.duration_ns[side].mean() for side in (slowdown.before, slowdown.after))
    launches = (steps.end - steps.first)[slowdown.before].sum()
    # A loader is hidden behind the device unless the host waits for that, which it seems to if it had much else to do.
    elsewhere = sum(part.ns for part in extra.before.parts if part.kind not in HOST_ONLY_KINDS)
    waited = elsewhere >= max(thresholds.LATE_LEAST_NS, thresholds.MAIN_PLACE_SHARE * extra.before.ns)
    kept_pace = (extra.place in HOST_ONLY_KINDS and waited) or launches >= thresholds.LAUNCHES_THAT_SHOW_THE_PACE
    return not kept_pace or bool(after < thresholds.SLOWDOWN_RATIO * before)


def _linked(analysis: Analysis, extras: list[ExtraTime], slower: set[int]) -> Linked:
    """Told from the rank whose own work grew the most."""
    own = [extra for extra in extras if not extra.is_waiting]
    main = max(own or extras, key=lambda extra: (extra.is_marked, extra.slowdown.lost_ns))
    alike = [extra.rank.number for extra in own if extra.place == main.place]
    waits_are_known = all(_shows_its_waits(analysis, number) for number in slower)
    is_everywhere = len(alike) >= min(len(analysis.steps), _MOST_RANKS)
    shows_its_work = not main.after.launch_times and (waits_are_known or len(alike) == len(slower))
    stands_apart = shows_its_work or main.place in HOST_ONLY_KINDS
    blamed = alike if stands_apart and main.is_marked and not is_everywhere and len(slower) <= _MOST_RANKS else []
    where = on_ranks(analysis.trace, slower)
    if blamed and set(blamed) != slower:
        where += f", held up by {ranks(blamed)},"
    doubt, step, steps = _doubt(main), main.slowdown.step, main.slowdown.timer.steps
    spot = spot_at(main.rank, int(steps.first[step]))
    functions = functions_of(part.after.graph for part in main.main_parts if part.after.graph)
    if main.line and main.line.location and main.line.location.function not in (None, "<module>"):
        functions.append(str(main.line.location.function))
    finding = Finding(
        *("slowdown", "info" if doubt else "warning", sentence.message(main, where, doubt), blamed, step),
        *(spot.index if blamed or len(analysis.steps) == 1 else None, functions, sentence.details(main)),
        fix=sentence.fix(main),
        spot=spot,
    )
    gone = (part.before.graph for part in main.parts if not part.after.ns)
    causes: list[object] = [RanEagerly(main.rank.number, role(graph).definition) for graph in gone if graph]
    causes += [Recompiled(role(main.takeover[1]).definition)] if main.takeover else []
    covered_by = None if is_everywhere and waits_are_known else "straggler"
    return Linked(finding, follows_from=causes, cost_ns=main.slowdown.lost_ns, covered_by=covered_by)


def _shows_its_waits(analysis: Analysis, number: int) -> bool:
    rank = analysis.trace.ranks[number]
    return "collectives" in rank.probes and not tells_only_launches(rank)


def _doubt(extra: ExtraTime) -> str | None:
    """What else than a fault it can be."""
    if extra.takeover:
        return None
    if not extra.is_marked:
        return _BUSY_MACHINE
    if extra.place == "loader" and _used_up_prefetched_batches(extra):
        return "until then the loader may have handed out what its workers had fetched ahead"
    trains = any(graph.kind == "backward" for graph in extra.rank.graphs)
    if extra.place == OUTSIDE_EVENTS and extra.slowdown.timer.steps.source is Source.ORDER and not trains:
        return "a service with fewer requests would look the same"
    return None


def _used_up_prefetched_batches(extra: ExtraTime) -> bool:
    has_workers = any(site.kind == "loader" and "MultiProcessing" in site.name for site in extra.rank.timeline.sites)
    fetched_ahead = extra.slowdown.step * extra.more_ns / extra.after.ns
    return has_workers and fetched_ahead <= thresholds.MOST_PREFETCHED_BATCHES
