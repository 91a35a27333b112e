"""What a simulated rank can do. Times are milliseconds."""

from dataclasses import dataclass

from graphtrace.schema import CAPTURE_SERIES

FOREVER = float("inf")


class Action:
    kind = None  # of its event, if it makes one
    series = None
    function = "main"  # the user's, in which the rank stands meanwhile
    called = None
    holds = ()
    kernels = 1  # that it launches on a GPU


@dataclass(frozen=True)
class Work(Action):
    """Plain Python, which makes no event."""

    ms: float
    line: int = 70
    function: str = "main"
    called: str | None = None


@dataclass(frozen=True)
class Freeze(Action):
    """Holds the GIL for good, so that the heartbeat stops and no stack is written."""

    line: int = 71
    ms = FOREVER


@dataclass(frozen=True)
class Fetch(Action):
    ms: float = 1
    line: int = 50
    kind, name = "loader", "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"

    @property
    def series(self):
        return f"loader train.py:{self.line}"


@dataclass(frozen=True)
class Run(Action):
    """A graph. After `ms` it does the actions that it `holds`, such as a Call."""

    name: str
    ms: float = 5
    direction: str = "inference"
    holds: tuple = ()
    line: int = 55
    kernels: int = 1
    tunes_ms: float = 0  # on a GPU, in a first call
    kind = "graph"


@dataclass(frozen=True)
class Compiling(Action):
    name: str
    ms: float = 3000
    cache: str = "miss"
    holds: tuple = ()
    line: int = 55


@dataclass(frozen=True)
class Call(Action):
    """A collective; or a "send" or "recv", with its `peer` as a global rank. Without `wait`, a Wait ends it."""

    op: str = "all_reduce"
    group: str = "0"
    peer: int | None = None
    size: int = 8
    ms: float = 0.5
    wait: bool = True
    line: int = 61
    called: str | None = None
    kind = "collective"


@dataclass(frozen=True)
class Wait(Action):
    line: int = 62
    called: str = "wait"


@dataclass(frozen=True)
class Optimize(Action):
    ms: float = 2
    optimizer: int = 0
    holds: tuple = ()
    line: int = 63
    kernels: int = 1
    kind, name, called = "optimizer", "Optimizer.step#AdamW.step", "step"

    @property
    def series(self):
        return f"optimizer {self.optimizer}"


@dataclass(frozen=True)
class Sync(Action):
    """The host waits for its GPU, as in loss.item()."""

    line: int = 66


@dataclass(frozen=True)
class Capture(Action):
    """The job captures the graphs that this `holds` in a CUDA graph of its own."""

    holds: tuple = ()
    line: int = 40
    kind, name, series, called = "span", "CUDA graph capture", CAPTURE_SERIES, "capture_begin"


@dataclass(frozen=True)
class Replay(Action):
    """Of such a capture, which makes no event."""

    ms: float
    line: int = 41
    called = "replay"


@dataclass(frozen=True)
class Collect(Action):
    """A pause of the garbage collector."""

    ms: float
    line: int = 64
    kind, name = "gc", "generation 2"


@dataclass(frozen=True)
class Step(Action):
    """graphtrace.step()"""

    kind = name = series = "step"
    ms, line = 0, 49


@dataclass(frozen=True)
class Raise(Action):
    error: str = "ValueError"
    message: str = "bad batch"
    line: int = 72


@dataclass(frozen=True)
class Die(Action):
    """As by SIGKILL or SIGSEGV."""

    line: int = 73
