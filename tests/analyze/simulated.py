"""Format-2 traces from small programs, played with gloo's blocking rules. A program is a list of actions for a rank:

    def program(rank):
        for step in range(8):
            yield Fetch(FOREVER if (rank, step) == (1, 5) else 2)
            yield from (Run("block", 10, "forward"), Run("block", 20, "backward"), Call("all_reduce"), Optimize())

    trace = simulate(program, 4, ending="timeout")

Times are milliseconds. `line` is a line of train.py. Group "0" holds all ranks.
The actions are in simulated_actions.py, and `lose_events` in simulated_records.py makes a gap.
simulated_device.py plays the same programs on GPUs.
"""

import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

from graphtrace.schema import collective_series
from tests.analyze.simulated_actions import FOREVER, Call, Die, Freeze, Raise, Wait
from tests.analyze.simulated_records import Done, trace_of

LATENCY_MS = 0.2
EXIT_MS = 30  # from an exception to the closing of the process's connections
TIMED_OUT = "[gloo/gloo/transport/tcp/unbound_buffer.cc:78] Timed out waiting for recv operation to complete"
PEER_CLOSED = "[gloo/gloo/transport/tcp/pair.cc:553] Connection closed by peer"


@dataclass(eq=False)
class Meeting:
    members: tuple
    entered: dict = field(default_factory=dict)  # Done by rank
    end: float = FOREVER


@dataclass(eq=False)
class Player:
    number: int
    now: float = 0
    done: list = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)
    pending: list = field(default_factory=list)
    blocked_in: Meeting | None = None
    blocked_since: float = 0
    end: float = FOREVER
    how: str = "killed"  # or "exited", "raised", "died"
    error: tuple | None = None  # type and message
    frozen_at: float = FOREVER

    def count(self, done, series):
        if series:
            done.series, done.number = series, self.counts[series]
            self.counts[series] += 1


def simulate(
    program, size, *, groups=None, ending="killed", wait_s=20, at_ms=None, seed=0, jitter=0.05, backend="gloo", **record
):
    """`ending` says what becomes of a job that does not finish, `wait_s` after it stood still or else at `at_ms`:

    "killed"   all ranks at once             "timeout"   waits raise, and the launcher ends the rest with SIGTERM
    "running"  it is read while it runs      "alone"     waits raise, and the rest are killed `wait_s` later

    Whoever waits for a process that has ended gets an error. With the backend "nccl" nobody does, and calls return at
    once. `record` takes `skew_ms` (between the clocks of two ranks), `missing` (ranks) and `probes`.
    """
    groups = {"0": tuple(range(size))} | {name: tuple(members) for name, members in (groups or {}).items()}
    job = Job(size, groups, random.Random(seed), jitter, is_gloo=backend == "gloo")
    job.play(program)
    job.finish(ending, wait_s * 1000, at_ms)
    return trace_of(job.players, groups, backend, ending == "running", job.random, **record)


class Job:
    def __init__(self, size, groups, rng, jitter, is_gloo):
        self.groups, self.random, self.jitter, self.is_gloo = groups, rng, jitter, is_gloo
        self.players = [Player(number, rng.random()) for number in range(size)]
        self.meetings = {}
        self.waiting = defaultdict(list)
        self.ready = deque()

    def play(self, program):
        self.ready.extend(self.run(player, program(player.number)) for player in self.players)
        while self.ready:
            running = self.ready.popleft()
            if meeting := next(running, None):
                self.waiting[meeting].append(running)

    def run(self, player, actions):
        for action in actions:
            yield from self.act(player, action)
        player.end, player.how = player.now + 1, "exited"

    def act(self, player, action):
        player.now += 0.01
        done = Done(action, player.now)
        player.done.append(done)
        match action:
            case Call():
                player.pending.append(self.enter(player, done))
                if action.wait:
                    yield from self.wait(player, player.pending.pop(), done)
                return
            case Wait():
                while player.pending:
                    yield from self.wait(player, player.pending.pop(0), done)
            case Raise():
                player.end, player.how, player.error = player.now + EXIT_MS, "raised", (action.error, action.message)
                done.failed_at = player.now
                yield
            case Die():
                player.end, player.how = player.now, "died"
                yield
            case _:
                player.count(done, action.series)
                if action.ms == FOREVER:
                    player.frozen_at = player.now if isinstance(action, Freeze) else FOREVER
                    yield
                player.now += self.varied(player, action.ms)
                for inner in action.holds:
                    yield from self.act(player, inner)
        done.end = player.now

    def varied(self, player, ms):
        return ms * (1 + self.jitter * self.random.uniform(-1, 1))

    def enter(self, player, done):
        call, members = done.action, self.groups[done.action.group]
        peer = None if call.peer is None else members.index(call.peer)
        player.count(done, collective_series(call.op, call.group, peer, 0))
        if call.op in ("send", "recv"):
            members = (player.number, call.peer) if call.op == "send" else (call.peer, player.number)
        key = call.group, members, call.op in ("send", "recv"), done.number
        meeting = self.meetings.setdefault(key, Meeting(members))
        meeting.entered[player.number] = done
        if len(meeting.entered) == len(members):
            self.complete(meeting)
        return meeting

    def complete(self, meeting):
        calls = meeting.entered.values()
        last = max(done.start for done in calls) + LATENCY_MS
        ops = {done.action.op for done in calls}
        if len(ops) > 1 and ops != {"send", "recv"}:
            return
        if len(ops) == 1 and len({done.action.size for done in calls}) > 1:
            if self.is_gloo:
                aborted = self.players[self.random.choice(meeting.members)]
                aborted.end, aborted.how = last, "died"
            return
        meeting.end = last + max(done.action.ms for done in calls)
        for done in calls:
            done.end = meeting.end
        self.ready.extend(self.waiting.pop(meeting, ()))

    def wait(self, player, meeting, done):
        if meeting.end == FOREVER:
            player.blocked_in, player.blocked_since = meeting, player.now
            yield meeting
            player.blocked_in = None
        player.now = max(player.now, meeting.end)

    def finish(self, ending, wait_ms, at_ms):
        """Each process ends at the first thing that ends it, which can end others in turn."""
        last = max(player.now for player in self.players) + wait_ms * (2 if ending in ("timeout", "alone") else 1)
        last = last if at_ms is None else at_ms
        blocked = [player for player in self.players if player.blocked_in and self.is_gloo]
        for player in blocked if ending in ("timeout", "alone") else ():
            self.fail(player, player.blocked_since + wait_ms, TIMED_OUT)
        left = set(self.players)
        while left and (first := min(left, key=lambda player: (player.end, player.number))).end <= last:
            left.remove(first)
            if first.how != "exited" and ending == "timeout":
                last = min(last, first.end + self.random.uniform(1, 100))
            for player in blocked:
                if player in left and first.number in player.blocked_in.members:
                    self.fail(player, max(first.end, player.blocked_since) + LATENCY_MS, PEER_CLOSED)
        for player in left:
            player.end, player.how, player.error = last, "killed", None

    def fail(self, player, time, message):
        if time + EXIT_MS < player.end:
            player.end, player.how, player.error = time + EXIT_MS, "raised", ("RuntimeError", message)
            player.blocked_in.entered[player.number].failed_at = time
