"""What the recorder would have kept of a job of simulated_device.py, which states the assumptions."""

from collections import Counter, defaultdict
from math import ceil

from graphtrace.model import GroupStatus
from tests.analyze.made_up import dump_of, graph_text
from tests.analyze.simulated_actions import FOREVER, Call, Run
from tests.analyze.simulated_records import STALL_MS, Record

LOOK_MS = 1000
WATCHDOG_MS = 100


class DeviceRecord(Record):
    def __init__(self, player, groups, clock, probes, stream, status):
        super().__init__(player, groups, clock, probes)
        self.stream, self.status = stream, status
        if self.done and self.is_launching(last := self.done[-1]) and last.end > player.end:
            player.frozen_at = max(last.start, stream.last_progress(player.end))
            self.last = min(self.last, player.frozen_at)

    def is_launching(self, done):
        return isinstance(done.action, Run) and not done.action.tunes_ms

    def keeps_the_gil(self, done):
        return self.is_launching(done) or super().keeps_the_gil(done)

    def graph(self, number, action):
        graph = super().graph(number, action)
        group = next((inner.group for inner in action.holds if isinstance(inner, Call)), None)
        graph.devices = ("cuda",)
        graph.dumps["post_grad_graph"] = dump_of("post_grad_graph", graph_text(action.name, None, group, "cuda:0"))
        return graph

    def is_only_launched(self, done):
        return False  # its own times are those of the launch already

    def rank(self, *options):
        rank = super().rank(*options)
        if self.status and "status" in self.probes:
            rank.group_statuses = [status for stall in self.stalls() for status in self.statuses(*stall)]
        return rank

    def stalls(self):
        """From when the recorder looks, until the next event."""
        events = [done for done in self.done if done.action.kind]
        for done, following in zip(events, [*events[1:], None], strict=False):
            start, end = done.start + STALL_MS, min(following.start if following else FOREVER, self.last)
            if self.is_launching(done):
                start = max(start, done.end)
            if start < end:
                yield start, end

    def statuses(self, start, end):
        calls = [work for work in self.stream.launched if work.call and work.at < start]
        changes = (time + WATCHDOG_MS for work in calls for time in (work.start, work.end))
        looks = {start + ceil((time - start) / LOOK_MS) * LOOK_MS for time in changes if start < time < end}
        before = None
        for time in sorted(look for look in {start, *looks} if look < end):
            if (now := self.status_at(calls, time - WATCHDOG_MS)) != before:
                yield from (GroupStatus(self.ns(time), group, ("cuda",), *numbers) for group, numbers in now.items())
            before = now

    def status_at(self, calls, time):
        counts, status = Counter(), defaultdict(lambda: [0, None, 0])
        for work in calls:
            counts[counter := (work.call.group, work.call.peer is None)] += 1
            for field, has in enumerate((True, self.status == "timed" and work.start <= time, work.end <= time)):
                if has:
                    status[work.call.group][field] = counts[counter]
        return status
