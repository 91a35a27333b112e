"""What the recorder would have kept of a simulated job."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from graphtrace.ir.collectives import Collective
from graphtrace.model import (
    Compile,
    CompileId,
    Frame,
    Gap,
    Graph,
    Process,
    ProcessGroup,
    Rank,
    Site,
    Span,
    Stack,
    Timeline,
    Trace,
)
from graphtrace.schema import OPEN, RAISED, RETURNED
from tests.analyze.simulated_actions import FOREVER, Call, Collect, Compiling, Fetch, Freeze, Raise, Run

MS = 10**6
EPOCH = 1_700_000_000 * 10**9
PROBES = frozenset({"collectives", "spans", "gc", "stacks", "status", "captures"})
SCRIPT = "/job/train.py"
THREAD = 1
STALL_MS, SAMPLE_MS, HEARTBEAT_MS = 1500, 100, 1000
PROBE_OF_KIND = {"collective": "collectives", "loader": "spans", "optimizer": "spans", "gc": "gc", "span": "captures"}


@dataclass(eq=False, slots=True)
class Done:
    action: object
    start: float
    end: float = FOREVER
    failed_at: float = FOREVER
    series: str | None = None
    number: int = -1


def trace_of(players, groups, backend, is_live, rng, skew_ms=0, missing=(), probes=PROBES, record_of=None):
    groups = {name: ProcessGroup(name, members, backend) for name, members in groups.items()}
    ranks = {}
    for player in players:
        clock = EPOCH + int(rng.uniform(-skew_ms, skew_ms) * MS)
        if player.number not in missing:
            record = (record_of or Record)(player, groups, clock, frozenset(probes))
            ranks[player.number] = record.rank(is_live, skew_ms, rng)
    now = max(player.end for player in players) + (0 if is_live else 3_600_000)
    return Trace(ranks, world_size=len(players), read_at_ns=EPOCH + int(now * MS))


def lose_events(trace, number, first, end, renumbered=True):
    """Takes these rows out of a rank's timeline. Unless `renumbered`, no count was noted after the gap."""
    rank = trace.ranks[number]
    old = rank.timeline
    rank.gaps.append(Gap(int(np.searchsorted(old.rows_of("graph"), first)), end - first))
    rank.timeline = old.take(np.delete(np.arange(len(old)), np.arange(first, end)))
    if not renumbered or end == len(old):
        rank.timeline.number[first:] = -1
        rank.counts = counts_in(rank.timeline)
    return trace


def counts_in(timeline):
    numbered = zip(timeline.site_index.tolist(), timeline.number.tolist(), strict=True)
    return {timeline.sites[site].series: number + 1 for site, number in numbered if number >= 0}


@cache
def place_of(action):
    """The user's frames while it goes on, and what the last of them has called."""
    own = Frame(SCRIPT, action.line, action.function)
    if isinstance(action, Fetch):
        return (own, Frame("/job/data.py", 42, "Tokens.__getitem__")), None
    return (own,), action.called or (action.op if isinstance(action, Call) else None)


def timeline_of(sites, rows):
    site, start, duration, outcome, number = np.array(rows, np.int64).reshape(-1, 5).T
    columns = start, duration, outcome.astype(np.uint8), np.full(len(rows), THREAD), number.astype(np.int32)
    return Timeline(sites, np.arange(len(rows)), site.astype(np.int32), *columns)


class Record:
    def __init__(self, player, groups, clock, probes):
        self.player, self.groups, self.clock, self.probes = player, groups, clock, probes
        self.done = [done for done in player.done if done.start <= player.end]
        self.failed_at = min((done.failed_at for done in self.done), default=FOREVER) if player.error else FOREVER
        self.last = min(player.end, player.frozen_at, self.failed_at)

    def ns(self, ms):
        return self.clock + int(ms * MS)

    def rank(self, is_live, skew_ms, rng):
        runs = {(d.action.name, d.action.direction): d.action for d in self.done if isinstance(d.action, Run)}
        graphs = {key: self.graph(number, action) for number, (key, action) in enumerate(runs.items())}
        rank = Rank(self.player.number, timeline=self.timeline(graphs), graphs=list(graphs.values()))
        rank.order_source, rank.probes, rank.counts = "graphtrace", self.probes, counts_in(rank.timeline)
        used = {site.collective.group for site in rank.timeline.sites if site.collective}
        rank.groups = {name: group for name, group in self.groups.items() if name in used}
        rank.processes = [self.process(is_live, skew_ms, rng)]
        rank.compiles = [self.compile(done) for done in self.done if isinstance(done.action, Compiling)]
        if "stacks" in self.probes:
            rank.stacks, rank.samples = self.stacks_and_samples()
        return rank

    def graph(self, number, action):
        place = action.name, SCRIPT, 10 + len(action.name)
        return Graph(f"graph_{number}", CompileId(number, 0), action.direction, *place, devices=("cpu",))

    def keeps_the_gil(self, done):
        return isinstance(done.action, Collect | Freeze)

    def is_only_launched(self, done):
        return isinstance(done.action, Call) and self.groups[done.action.group].backend != "gloo"

    def process(self, is_live, skew_ms, rng):
        player = self.player
        ended = player.how in ("exited", "raised")
        beat = min(player.end, player.frozen_at) - rng.uniform(0, HEARTBEAT_MS)
        moments = (time for done in self.done[-4:] for time in (done.start, done.end) if time <= player.end)
        seen = player.end if ended else max(beat, *moments, 0)
        error, message = player.error or (None, None)
        frames = place_of(self.done[-1].action)[0] if error else ()
        return Process(
            *(player.number + 1, (), True, ended, self.clock, self.ns(seen)),
            host=f"host{player.number}" if skew_ms else "host",
            script="train.py",
            error=error,
            running=None if skew_ms else is_live and player.how == "killed",
            error_message=message,
            error_stack=frames,
            error_location=frames[-1] if frames else None,
        )

    def timeline(self, graphs):
        sites = [Site.of_graph(graph) for graph in graphs.values()]
        indexes, rows = {key: index for index, key in enumerate(graphs)}, []
        for done in self.done:
            action = done.action
            if action.kind is None or (action.kind in PROBE_OF_KIND and PROBE_OF_KIND[action.kind] not in self.probes):
                continue
            key = (action.name, action.direction) if action.kind == "graph" else self.site(action, done.series)
            if key not in indexes:
                indexes[key] = len(sites)
                sites.append(key)
            rows.append((indexes[key], self.ns(done.start), *self.outcome(done), done.number))
        return timeline_of(sites, rows)

    def outcome(self, done):
        if self.is_only_launched(done):
            return 5000, RETURNED
        if done.end <= self.last:
            return int((done.end - done.start) * MS), RETURNED
        unwound = not isinstance(done.action, Call) or done.failed_at < FOREVER
        return (int((self.failed_at - done.start) * MS), RAISED) if self.player.error and unwound else (-1, OPEN)

    def site(self, action, series):
        group = self.groups[action.group] if isinstance(action, Call) else None
        return site_of(action if group else type(action), action.line, series, group)

    def compile(self, done):
        is_over = done.end <= self.last
        duration = int((min(done.end, self.last) - done.start) * MS) if is_over or self.player.error else None
        name, start = done.action.name, self.ns(done.start)
        status = "ok" if is_over else "failed" if self.player.error else "unfinished"
        entry = Compile(CompileId(0, 0), name, SCRIPT, 10 + len(name), None, status, done.action.cache, start, duration)
        entry.spans = [Span("compile", start, duration)]
        return entry

    def stacks_and_samples(self):
        stacks, sites, samples = [], {}, []
        progress = 0
        for done, following in zip(self.done, [*self.done[1:], None], strict=False):
            action, end = done.action, min(following.start if following else FOREVER, self.last)
            progress = done.start if action.kind else progress
            stalled = progress + STALL_MS
            first = int(done.start // SAMPLE_MS) + 1
            if first * SAMPLE_MS > end or isinstance(action, Raise) or self.keeps_the_gil(done):
                continue
            frames, called = place_of(action)
            site = sites.setdefault(Site("sample", "sample", frames[-1], called=called), len(sites))
            times = range(first * SAMPLE_MS, int(min(end, max(stalled, done.start + SAMPLE_MS))) + 1, SAMPLE_MS)
            samples += [(site, self.ns(time), 0, RETURNED, -1) for time in times]
            if (written := max(stalled, done.start + STALL_MS * 2 / 3)) < end:
                stacks.append(Stack(self.ns(written), THREAD, frames, "MainThread", frames[-1], called))
        return stacks, timeline_of(list(sites), samples)


@cache
def site_of(action, line, series, group):
    location = Frame(SCRIPT, line, "main")
    if group is None:
        return Site(action.kind, action.name, location, called=action.called, series=series)
    is_barrier, is_paired = action.op == "barrier", action.op in ("send", "recv")
    collective = Collective(
        *(action.op, group.name, None if is_barrier else (action.size,), None if is_barrier else "f32", True),
        reduce_op="sum" if "reduce" in action.op else None,
        group_size=len(group.members),
        filename=SCRIPT,
        line=line,
        root=action.peer,
        tag=0 if is_paired else None,
        device="cpu" if group.backend == "gloo" else "cuda",
    )
    return Site("collective", action.op, location, None, collective, action.called or action.op, series)
