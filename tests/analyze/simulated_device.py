"""The simulator's programs on GPUs with NCCL. Nothing here was measured on a GPU. The model assumes:

1. A host launches kernels into one stream, which runs them in order. The `ms` of a Run, Optimize, Call or Replay is
   time on the device; that of any other action is time on the host.
2. A launch returns at once, unless `depth` launches are unfinished. Then it blocks until there is room.
3. A launch that blocks inside a graph keeps the GIL, so the recorder writes nothing meanwhile: no sign of life, no
   stack and no status. Other launches, a Sync and a barrier let go of it.
4. A collective ends on all members together, once every stream has reached it. The recorder sees only its launch.
5. The host waits for its stream at a Sync, at a barrier, in a first call that tunes kernels, and before it exits.
6. A rank that dies takes its unfinished work with it. Its peers get no error. The watchdog and the launcher end
   processes with signals, which leave no record.
7. Flight Recorder's status lags the device a little. It has no started collectives unless they are timed, and counts
   sends and receives apart from a group's other calls, in the same fields.
"""

import random
from bisect import bisect_left
from collections import Counter, deque
from dataclasses import dataclass, field

from tests.analyze.simulated import EXIT_MS, LATENCY_MS, Job
from tests.analyze.simulated_actions import FOREVER, Call, Capture, Optimize, Replay, Run, Sync, Wait
from tests.analyze.simulated_device_records import DeviceRecord
from tests.analyze.simulated_records import Done, trace_of

LAUNCH_MS = 0.02
CALL_MS = 0.2  # on the host, besides the launches


@dataclass(eq=False, slots=True)
class Launched:
    """Equally long kernels, or one collective."""

    at: float
    kernels: int
    ms: float
    meeting: object = None
    call: Call | None = None
    start: float = FOREVER
    end: float = FOREVER


@dataclass(eq=False)
class Stream:
    dies_at: float
    launched: list = field(default_factory=list)
    totals: list = field(default_factory=list)  # of kernels, up to each of `launched`
    ended: int = 0  # how many of `launched` are known to end

    @property
    def total(self):
        return self.totals[-1] if self.totals else 0

    def end_of_kernel(self, count):
        """FOREVER while that is not known."""
        if count <= 0:
            return 0
        index = bisect_left(self.totals, count)
        work = self.launched[index]
        return work.end - (self.totals[index] - count) * work.ms / work.kernels if work.end < FOREVER else FOREVER

    def last_progress(self, time):
        """When a kernel last ended."""
        for work in reversed(self.launched):
            if work.end <= time:
                return work.end
            if work.start <= time and work.end < FOREVER and work.kernels > 1:
                return time
        return 0


def simulate_on_gpus(
    program, size, *, groups=None, ending="killed", wait_s=600, at_ms=None, seed=0, depth=1024, status="plain", **record
):
    """As `simulate`. With the ending "launcher", the rest are ended `wait_s` after the first rank has failed.

    `status` is Flight Recorder's: "plain", "timed" as with TORCH_NCCL_ENABLE_TIMING=1, or None.
    """
    groups = {"0": tuple(range(size))} | {name: tuple(members) for name, members in (groups or {}).items()}
    job = DeviceJob(size, groups, seed, depth, {})
    job.play(program)
    # What a rank had launched was played before its death was known.
    if deaths := {player.number: player.end for player in job.players if player.how in ("raised", "died")}:
        job = DeviceJob(size, groups, seed, depth, deaths)
        job.play(program)
    if ending == "launcher":
        at_ms = min(deaths.values()) + wait_s * 1000
    job.finish("killed", wait_s * 1000, at_ms)

    def record_of(player, *facts):
        return DeviceRecord(player, *facts, job.streams[player.number], status)

    return trace_of(job.players, groups, "nccl", ending == "running", job.random, record_of=record_of, **record)


class DeviceJob(Job):
    def __init__(self, size, groups, seed, depth, deaths):
        super().__init__(size, groups, random.Random(seed), 0, is_gloo=False)
        self.depth = depth
        self.streams = [Stream(deaths.get(number, FOREVER)) for number in range(size)]
        self.noise = [random.Random(f"{seed} {number}") for number in range(size)]
        self.reached = Counter()  # by meeting: how many streams have

    def run(self, player, actions):
        for action in actions:
            yield from self.act(player, action)
        yield from self.act(player, Sync(line=91))
        player.end, player.how = player.now + EXIT_MS, "exited"

    def act(self, player, action):
        if not isinstance(action, Run | Optimize | Replay | Call | Sync | Wait | Capture):
            yield from super().act(player, action)
            return
        done = self.begin(player, action)
        match action:
            case Sync():
                yield from self.wait_for_kernel(player, self.streams[player.number].total)
            case Call():
                yield from self.launch(player, Launched(player.now, 1, action.ms, self.enter(player, done), action))
                done.end = player.now
                if action.op == "barrier":
                    yield from self.wait_for_kernel(player, self.streams[player.number].total)
                return
            case Capture():
                for inner in action.holds:
                    captured = self.begin(player, inner)
                    captured.end = player.now
            case Run() | Optimize() | Replay():
                if tunes_ms := getattr(action, "tunes_ms", 0):
                    yield from self.wait_for_kernel(player, self.streams[player.number].total)
                    player.now += tunes_ms
                yield from self.launch(player, Launched(player.now, action.kernels, self.varied(player, action.ms)))
                for inner in action.holds:
                    yield from self.act(player, inner)
        done.end = player.now

    def begin(self, player, action):
        done = Done(action, player.now + 0.01)
        player.done.append(done)
        player.now += CALL_MS
        player.count(done, action.series)
        return done

    def varied(self, player, ms):
        """Each rank draws its own, so that both plays of a job agree."""
        return ms * self.noise[player.number].uniform(0.97, 1.03)

    def complete(self, meeting):
        """That all hosts have launched it says nothing."""

    def launch(self, player, work):
        stream = self.streams[player.number]
        stream.totals.append(stream.total + work.kernels)
        stream.launched.append(work)
        player.now += work.kernels * LAUNCH_MS
        self.advance(stream)
        yield from self.wait_for_kernel(player, stream.total - self.depth)

    def wait_for_kernel(self, player, count):
        stream = self.streams[player.number]
        while (end := stream.end_of_kernel(count)) == FOREVER:
            yield stream
        player.now = max(player.now, end)

    def advance(self, first):
        """Works out the times of all that this stream, and those that it releases, can now run."""
        streams = deque([first])
        while streams:
            stream = streams.popleft()
            while stream.ended < len(stream.launched):
                work = stream.launched[stream.ended]
                if work.start == FOREVER:
                    work.start = max(work.at, stream.launched[stream.ended - 1].end if stream.ended else 0)
                    if work.meeting:
                        streams += self.reach(work.meeting)
                    else:
                        work.end = work.start + max(work.ms, work.kernels * LAUNCH_MS)
                if work.end == FOREVER:
                    break
                stream.ended += 1
            self.ready.extend(self.waiting.pop(stream, ()))

    def reach(self, meeting):
        self.reached[meeting] += 1
        if self.reached[meeting] < len(meeting.members):
            return []
        streams = [self.streams[number] for number in meeting.members]
        works = [stream.launched[stream.ended] for stream in streams]
        end = max(work.start for work in works) + max(work.ms for work in works) + LATENCY_MS
        forms = {(work.call.op, work.call.size) for work in works if work.call.peer is None}
        if len(forms) > 1 or any(end > stream.dies_at for stream in streams):
            return []
        for work in works:
            work.end = end
        return streams
