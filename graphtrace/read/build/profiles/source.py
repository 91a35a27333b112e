"""A profile with its calls, and whose it is."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphtrace.model import Process, Rank
from graphtrace.read.problems import Problems
from graphtrace.read.profiles.calls import Calls, find_calls
from graphtrace.read.profiles.events import ON_DEVICE, Profile
from graphtrace.read.runs.process_log import rank_in_name

# Kineto counts time from the start of a period of this length, about three months.
_PERIOD_NS = 7_889_238 * 10**9
# The recorder reads the wall clock once, and it may be set afterwards.
CLOCK_SLACK_NS = 10 * 10**9


@dataclass(eq=False)
class Source:
    profile: Profile
    calls: Calls

    @cached_property
    def rank(self) -> int | None:
        return rank_in_name(self.profile.file) if self.profile.rank is None else self.profile.rank

    @cached_property
    def pids(self) -> set[object]:
        events = self.profile.events
        tracks = self.calls.spans.track if self.calls.graphs else events.track[events.role != ON_DEVICE]
        return {self.profile.tracks[track][0] for track in np.unique(tracks).tolist()}

    @cached_property
    def window(self) -> tuple[int, int]:
        """From its first to its last event on the host."""
        events = self.profile.events
        on_host = events.role != ON_DEVICE
        return (int(events.start_ns[on_host].min()), int(events.end_ns[on_host].max())) if on_host.any() else (0, 0)

    def base_ns(self, near_ns: int | None = None) -> int:
        """What its times count from. Older releases write that last, or count from 1970."""
        if self.profile.base_ns is not None or near_ns is None:
            return self.profile.base_ns or 0
        return max(0, round((near_ns - self.window[0]) / _PERIOD_NS)) * _PERIOD_NS

    def process_in(self, rank: Rank) -> Process | None:
        """The process that it seems to be of. In containers, every run and every host can have the same pids."""
        if self.profile.rank not in (None, rank.number):
            return None
        for process in rank.processes:
            hosts = {host.partition(".")[0] for host in (process.host, self.profile.host) if host}
            # Without the recorder, a log is silent from its last compile on.
            end_ns = process.last_seen_ns if process.recorded else None
            if process.pid in self.pids and len(hosts) < 2 and self.overlaps(process.start_ns, end_ns, CLOCK_SLACK_NS):
                return process
        return None

    def overlaps(self, start_ns: int | None, end_ns: int | None, slack_ns: int) -> bool:
        first, last = (time + self.base_ns(start_ns) for time in self.window)
        return (start_ns is None or start_ns < last + slack_ns) and (end_ns is None or first - slack_ns < end_ns)


def sources_of(profiles: list[Profile], problems: Problems) -> list[Source]:
    """Oldest first. Of a profile that is there twice, as plain and packed, the longer copy is used."""
    copies = defaultdict(list)
    for source in (Source(profile, find_calls(profile)) for profile in profiles):
        if len(source.pids) > 1:
            message = "merges the profiles of several processes, whose ids collide; pass the file of each"
            problems.add("profile-unused", message, file=source.profile.file)
        else:
            copies[(source.rank, source.profile.host, *source.pids, source.window[0])].append(source)
    longest = (max(same, key=lambda source: len(source.profile.events)) for same in copies.values())
    return sorted(longest, key=lambda source: source.base_ns() + source.window[0])
