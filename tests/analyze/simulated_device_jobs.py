"""Training on GPUs for simulated_device.py: the habits of healthy jobs, and faults to plant in them."""

from dataclasses import dataclass, field, replace

from tests.analyze.simulated_actions import FOREVER, Call, Die, Fetch, Freeze, Optimize, Raise, Run, Sync, Work
from tests.analyze.simulated_device import simulate_on_gpus
from tests.analyze.simulated_jobs import Layout

STALLS = ("wedge", "loader", "python", "freeze")
ENDS = ("out of memory", "raise", "die", "die in a graph")
DELAYS = ("slow gpu", "slow loader", "slow line")
OUT_OF_MEMORY = Raise("OutOfMemoryError", "CUDA out of memory. Tried to allocate 2.00 GiB")


@dataclass(frozen=True)
class Habit:
    """Some ranks read a value from their GPU."""

    ranks: tuple | None = None  # None for all
    every: int = 1  # steps
    after: str = "optimizer"  # or "forward"


@dataclass
class Training:
    """A step of Layout, which takes a GPU 16 ms for each pass, made `scale` times as long."""

    layout: Layout = field(default_factory=lambda: Layout(1, 4, 1, 1, 30, False, False, False))
    habits: tuple = (Habit(),)
    kernels: int = 200  # in a forward graph; 1 under CUDA graphs
    scale: float = 20
    tunes_ms: tuple = ()  # by rank, in each graph's first call
    fetch_ms: tuple = ()  # by rank
    fault: str | None = None
    culprit: int = 2
    at: int = 20  # the step of the fault, or its first
    delay_ms: float = 150
    position: float = 0.5  # of the fault among the actions that it can strike
    scored_batches: int = 0  # in an evaluation after every ninth step

    def simulate(self, **options):
        return simulate_on_gpus(self.program, self.layout.size, groups=self.layout.groups, **options)

    def program(self, rank):
        seen = set()
        for number in range(self.layout.steps):
            actions = [each for action in self.layout.step(rank, number) for each in self.on_gpu(action, rank, number)]
            is_struck = rank == self.culprit and (number == self.at or (number > self.at and self.fault in DELAYS))
            actions = self.planted(actions) if is_struck and self.fault else actions
            for action in [*actions, *self.evaluation() * (number % 9 == 8)]:
                is_first = isinstance(action, Run) and (action.name, action.direction) not in seen
                if is_first and self.tunes_ms:
                    seen.add((action.name, action.direction))
                    action = replace(action, tunes_ms=self.tunes_ms[rank])
                yield action
        yield Call("barrier", line=90)

    def evaluation(self):
        batch = Fetch(line=65), Run("score", 5 * self.scale, kernels=self.kernels)
        return [*batch * self.scored_batches, Call("all_gather", line=67), Sync(68)] * bool(self.scored_batches)

    def on_gpu(self, action, rank, number):
        match action:
            case Run():
                is_backward = action.direction == "backward" and self.kernels > 1
                yield replace(action, ms=action.ms * self.scale, kernels=self.kernels * (1 + is_backward))
            case Optimize():
                yield replace(action, ms=self.scale / 2, kernels=1 + self.kernels // 10)
            case Fetch() if self.fetch_ms:
                yield replace(action, ms=self.fetch_ms[rank])
            case Work():
                yield from (Sync(action.line), action)
            case _:
                yield action
        place = "optimizer" if isinstance(action, Optimize) else getattr(action, "direction", None)
        for line, habit in enumerate(self.habits, 80):
            if habit.after == place and rank in (habit.ranks or [rank]) and (number + 1) % habit.every == 0:
                yield Sync(line)

    def planted(self, actions):
        def swap(kind, change):
            indexes = [index for index, action in enumerate(actions) if isinstance(action, kind)]
            index = indexes[int(self.position * len(indexes))]
            return [*actions[:index], *change(actions[index]), *actions[index + 1 :]]

        match self.fault:
            case "wedge" | "loader":
                return swap(Fetch if self.fault == "loader" else Run | Optimize, lambda a: [replace(a, ms=FOREVER)])
            case "out of memory" | "die in a graph":
                inner = Die() if "die" in self.fault else OUT_OF_MEMORY
                return swap(Run, lambda run: [replace(run, holds=(inner, *run.holds))])
            case "slow gpu":
                return [replace(a, ms=a.ms * 1.5) if isinstance(a, Run | Optimize) else a for a in actions]
            case "slow loader":
                return [replace(actions[0], ms=self.delay_ms), *actions[1:]]
            case "slow line":
                return [Work(self.delay_ms), *actions]
        added = {"python": Work(FOREVER), "freeze": Freeze(), "die": Die(), "raise": Raise()}[self.fault]
        return swap(Fetch | Run | Optimize, lambda action: [added, action])

    @classmethod
    def random(cls, rng):
        while (layout := Layout.random(rng)).size > 8:
            pass
        size, saves = layout.size, layout.saves and rng.random() < 0.5
        steps = rng.choice([12, 20, 30, 60 if size < 5 else 16] * 12 + [160, 1200 if size < 4 else 120])
        readers = [None, None, (0,), (0,), (size - 1,)]
        habits = [
            Habit(rng.choice(readers), rng.choice([1, 1, 1, 3, 5, 10, 50]), rng.choice(["optimizer"] * 3 + ["forward"]))
            for _ in range(rng.choice([0, 1, 1, 1, 2]))
        ]
        scale = rng.choice([2, 20, 20, 40])
        tunes_ms = [rng.uniform(0.5, 1) * most for most in [rng.choice([0, 0, 3000, 30_000])] for _ in range(size)]
        return cls(
            replace(layout, steps=steps, evaluates=False, saves=saves),
            tuple(habits),
            rng.choice([1, 1, 30, 200, 200, 1500]),
            scale,
            tuple(tunes_ms) * any(tunes_ms),
            (rng.choice([1, 2, 5 * scale]),) * size,
            rng.choice([None] * 5 + [*STALLS, "wedge", "wedge", *ENDS, *DELAYS]),
            rng.randrange(size),
            rng.randint(4, steps - 6),
            rng.choice([0.4, 0.4, 0.9, 2]) * 16 * scale,
            rng.random(),
            rng.choice([0, 0, 0, 4, 60]),
        )
