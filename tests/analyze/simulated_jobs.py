"""Random healthy programs for the simulator, and faults to plant in them."""

from dataclasses import dataclass, replace

from tests.analyze.simulated_actions import FOREVER, Call, Die, Fetch, Freeze, Optimize, Raise, Run, Wait, Work

STALLS = ("loader", "python", "graph", "freeze")
ENDS = ("die", "raise", "exit")
ODD_CALLS = ("extra", "skip", "size")


@dataclass
class Layout:
    """Ranks count through tensor shards first, then replicas, then stages."""

    shards: int
    replicas: int
    stages: int
    passes: int
    steps: int
    overlaps: bool  # gradients are reduced while the backward pass goes on
    evaluates: bool  # for longer on rank 0
    saves: bool  # on rank 0, before a barrier

    @classmethod
    def random(cls, rng):
        while True:
            sizes = rng.choice([1, 1, 2, 4]), rng.choice([1, 2, 2, 3, 3, 4, 8]), rng.choice([1, 1, 1, 2, 4])
            layout = cls(*sizes, rng.choice([1, 1, 2]), rng.randint(6, 7), *(rng.random() < 0.4 for _ in range(3)))
            if 2 <= layout.size <= 64 and rng.random() < 4 / layout.size:
                return layout

    @property
    def size(self):
        return self.shards * self.replicas * self.stages

    def groups_of(self, rank):
        stage, shard = rank // (self.shards * self.replicas), rank % self.shards
        return f"shards {rank // self.shards}", "0" if self.replicas == self.size else f"replicas {stage} {shard}"

    @property
    def groups(self):
        groups = {}
        for rank in range(self.size):
            for name in self.groups_of(rank):
                groups.setdefault(name, []).append(rank)
        return groups

    def step(self, rank, number):
        shards, replicas = self.groups_of(rank)
        stride = self.shards * self.replicas
        before, after = rank - stride, rank + stride
        for _ in range(self.passes):
            yield Fetch()
            yield from [Call("recv", peer=before, line=52)] * (before >= 0)
            yield Run("block", 5, "forward", (Call(group=shards, line=56),) * (self.shards > 1))
            yield from [Call("send", peer=after, line=57), Call("recv", peer=after, line=58)] * (after < self.size)
            yield Run("block", 10, "backward")
            yield from [Call("send", peer=before, line=60)] * (before >= 0)
        if self.replicas > 1:
            yield Call(group=replicas, size=64, wait=not self.overlaps, called="backward")
            yield from [Run("head", 2, "backward"), Wait(61, "backward")] * self.overlaps
        yield Optimize()
        if self.evaluates and number % 2:
            yield from [Fetch(line=65), Run("block", 40)] * (4 if rank == 0 else 1)
            yield Call("all_gather", line=67)
        if self.saves and number % 2:
            yield from [Work(2500, 68, "save")] * (rank == 0)
            yield Call("barrier", line=69)

    def program(self, rank, fault=None, at=None, rng=None):
        steps = [list(self.step(rank, number)) for number in range(self.steps)]
        if fault:
            steps[at] = planted(steps[at], fault, rng)
        actions = [action for step in steps[: at if fault == "exit" else None] for action in step]
        return actions if fault == "exit" else [*actions, Call("barrier", line=90)]


def planted(actions, fault, rng):
    def positions(wanted):
        return [index for index, action in enumerate(actions) if wanted(action)]

    def swap(wanted, change):
        index = rng.choice(positions(wanted) or positions(lambda action: isinstance(action, Call)))
        return [*actions[:index], *change(actions[index]), *actions[index + 1 :]]

    match fault:
        case "loader" | "graph":
            return swap(
                lambda a: isinstance(a, Fetch if fault == "loader" else Run), lambda a: [replace(a, ms=FOREVER)]
            )
        case "skip" if positions(lambda action: isinstance(action, Call)):
            return swap(lambda action: isinstance(action, Call), lambda _: [])
        case "size" if positions(is_reduction := lambda action: isinstance(action, Call) and action.op == "all_reduce"):
            return swap(is_reduction, lambda call: [replace(call, size=1, line=74)])
        case "exit":
            return actions
    added = {"python": Work(FOREVER), "freeze": Freeze(), "die": Die(), "raise": Raise()}
    return swap(
        lambda action: not isinstance(action, Wait), lambda a: [added.get(fault, Call("broadcast", line=75)), a]
    )
