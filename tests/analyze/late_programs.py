"""Programs for the simulator in which ranks can be late. `delays` has milliseconds by rank, step and cause."""

from dataclasses import dataclass

import graphtrace
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import Action, Call, Collect, Compiling, Fetch, Optimize, Run, Wait, Work

# With the words that name each.
CAUSES = {
    "loader": "in the data loader",
    "gc": "in pauses of the garbage collector",
    "forward": "inside model (",
    "backward": "inside model backward (",
    "optimizer": "in the optimizer's step",
    "span": "in the span augment",
    "line": "outside any graph, at log_metrics (train.py:33)",
}
# What a rank does after some steps.
CHORES = {
    "checkpoint": lambda rank: [Work(600, 80)] * (rank == 0),
    "checkpoint and barrier": lambda rank: [*[Work(600, 80)] * (rank == 0), Call("barrier")],
    "evaluation on rank 0": lambda rank: [Fetch(5, 81), Run("score", 60)] * 5 * (rank == 0),
    "uneven evaluation": lambda rank: [*[Fetch(5, 81), Run("score", 60)] * (2 + 4 * (rank == 1)), Call(line=82)],
    "uneven eager evaluation": lambda rank: [Work(600 if rank == 1 else 200, 83)],
}


@dataclass(frozen=True)
class Labelled(Action):
    ms: float
    line: int = 35
    kind, name = "span", "augment"


def before_the_model(delays, rank, step):
    yield Fetch(1 + delays.get((rank, step, "loader"), 0))
    yield Labelled(1 + delays.get((rank, step, "span"), 0))
    yield Work(1 + delays.get((rank, step, "line"), 0), 33, "log_metrics")
    if pause := delays.get((rank, step, "gc")):
        yield Collect(pause)


def data_parallel(delays, steps=12, sync="ddp", compute_ms=10, chore=None, every=4, pairs=False):
    """With `pairs`, ranks 2n and 2n + 1 also meet in the group "pair n"."""

    def program(rank):
        yield Call("broadcast", peer=0)
        for step in range(steps):
            forward, backward, update = (delays.get((rank, step, at), 0) for at in ("forward", "backward", "optimizer"))
            yield from before_the_model(delays, rank, step)
            yield from [Call("all_gather")] * (sync == "fsdp")
            yield Run("model", compute_ms + forward, "forward")
            yield from [Call(group=f"pair {rank // 2}", line=56)] * pairs
            yield from [Call(wait=False, called="backward")] * (sync == "ddp")
            yield Run("model", 2 * compute_ms + backward, "backward", holds=(Call(),) * (sync == "compiled"))
            yield from {"ddp": [Call(wait=False, called="backward"), Wait()], "fsdp": [Call()], "compiled": []}[sync]
            yield Optimize(2 + update)
            if chore and step % every == every - 1:
                yield from CHORES[chore](rank)

    return program


def pipeline(delays, stage_ms, replicas, steps=12):
    """The program and its groups. Neighbours are stages; all ranks also reduce the gradients' norm."""
    stages = len(stage_ms)

    def program(rank):
        stage = rank % stages
        for step in range(steps):
            yield from before_the_model(delays, rank, step)
            for direction, way in [("forward", 1)] * 2 + [("backward", -1)] * 2:
                yield from [Call("recv", peer=rank - way)] * (0 <= stage - way < stages)
                yield Run("model", stage_ms[stage] + delays.get((rank, step, direction), 0) / 2, direction)
                yield from [Call("send", peer=rank + way)] * (0 <= stage + way < stages)
            yield from [Call(group=f"stage {stage}")] * (replicas > 1)
            yield from (Call(line=62), Optimize(2 + delays.get((rank, step, "optimizer"), 0)))

    return program, {f"stage {stage}": range(stage, stages * replicas, stages) for stage in range(stages)}


def sweep_case(chance):
    """A trace, the ranks that were made late in it, and why. Half are healthy; all have a busy host's hiccups."""
    size, steps, compute_ms = chance.choice([2, 2, 4, 4, 6, 8, 16]), chance.choice([16, 24, 50]), chance.choice([3, 40])
    is_pipeline = size > 2 and chance.random() < 0.25
    delays = {
        (rank, step, cause): chance.expovariate(1 / 2) + 150 * (chance.random() < 0.002)
        for rank in range(size)
        for step in range(steps)
        for cause in ("loader", "forward", "line")
    }
    cause, planted = chance.choice(list(CAUSES)), []
    if chance.random() < 0.5:
        planted = sorted(chance.sample(range(size), 1 if is_pipeline else chance.choice([1, 1, size - 1])))
        late_steps = range(chance.choice([0, 3, 6]), steps)
        delays |= {(rank, step, cause): 400 for rank in planted for step in late_steps}
    if is_pipeline:
        program, groups = pipeline(delays, [compute_ms * chance.choice([1, 2]) for _ in range(2)], size // 2, steps)
    else:
        sync, chore = chance.choice(["ddp", "fsdp", "compiled"]), chance.choice([None, None, *CHORES])
        # In a pair whose ranks are both late, neither keeps the other waiting.
        pairs = len(planted) < 2 and chance.random() < 0.4
        program = data_parallel(delays, steps, sync, compute_ms, chore, chance.choice([6, 10]), pairs)
        groups = {f"pair {pair}": (2 * pair, 2 * pair + 1) for pair in range(size // 2)}
    trace = simulate(program, size, groups=groups, seed=chance.random(), skew_ms=chance.choice([0, 40, 90_000]))
    return trace, planted, cause


def found(trace, kind="straggler"):
    return [finding for finding in graphtrace.diagnose(trace).findings if finding.kind == kind]


def is_straggler(ms, steps, cause="loader", jitter_ms=0, compute_ms=10):
    """Whether a rank is named that is this late in so many of 12 steps."""
    delays = {(rank, step, "line"): jitter_ms for rank in range(2) for step in range(0, 12, 2)}
    delays |= {(1, 3 + step, cause): ms for step in range(steps)}
    return bool(found(simulate(data_parallel(delays, compute_ms=compute_ms), 2, jitter=0)))


def waits_for_a_compile(*compile_ms):
    trace = simulate(lambda rank: [Compiling("model", compile_ms[rank]), Run("model"), Call()], 2, jitter=0)
    return bool(found(trace, "compile-wait"))
