"""What a profile of `torch.profiler` measured of a graph's calls."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

SEE_CPP_KERNELS = "a profile shows those only if the job runs with TORCHINDUCTOR_CPP_ENABLE_KERNEL_PROFILE=1"


@dataclass(frozen=True, slots=True)
class Kernel:
    name: str
    duration_ns: int
    start_ns: int  # when it began to run, which on a GPU can be long after its launch
    stream: str | None  # "GPU 0, stream 7"; None on a CPU


@dataclass(eq=False, repr=False)
class KernelColumns:
    """The kernels of all the calls of one profile: call after call, and in each in the order of their launches."""

    names: list[str]
    streams: list[str]
    name_index: NDArray[np.int32]
    start_ns: NDArray[np.int64]
    duration_ns: NDArray[np.int64]
    stream_index: NDArray[np.int32]  # -1 on a CPU
    # The outermost op that launched it, such as aten::mm, in `names`; -1 for none, as in a CUDA graph's replay.
    op_index: NDArray[np.int32]
    shares_op: NDArray[np.bool_]  # whether one call of that op launched the kernel before it too


@dataclass(eq=False, repr=False, slots=True)
class ProfiledCall:
    columns: KernelColumns
    rows: slice
    device_ns: int
    is_whole: bool  # False if the profile lacks some of its kernels

    @property
    def span_ns(self) -> tuple[int, int]:
        """From the start of its first kernel to the end of its last."""
        starts = self.columns.start_ns[self.rows]
        return int(starts.min()), int((starts + self.columns.duration_ns[self.rows]).max())

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        all_, rows = self.columns, self.rows
        columns = all_.name_index, all_.duration_ns, all_.start_ns, all_.stream_index
        return tuple(
            Kernel(all_.names[name], duration, start, None if stream < 0 else all_.streams[stream])
            for name, duration, start, stream in zip(*(column[rows].tolist() for column in columns), strict=True)
        )


@dataclass(eq=False, repr=False)
class GraphProfile:
    calls: list[ProfiledCall]
    # By the start and thread of their executions. None where the calls are not those of the trace, as in another run.
    by_execution: dict[tuple[int | None, int | None], ProfiledCall] | None = None

    @property
    def usable_calls(self) -> list[ProfiledCall]:
        """Those that lack no kernel, if there are any."""
        return [call for call in self.calls if call.is_whole] or self.calls

    @cached_property
    def median_call(self) -> ProfiledCall:
        calls = sorted(self.usable_calls, key=lambda call: call.device_ns)
        return calls[(len(calls) - 1) // 2]

    def call_for(self, start_ns: int | None, thread: int | None) -> ProfiledCall | None:
        return self.median_call if self.by_execution is None else self.by_execution.get((start_ns, thread))


@dataclass(frozen=True)
class ProfileUse:
    """What one profile gave to one rank."""

    file: str
    rank: int
    is_per_execution: bool  # else its calls are not those of the trace, and were joined to graphs by key
    calls: int  # of the rank's graphs
    device_ns: int  # of those calls
    other_device_ns: int | None  # of all other kernels; None if it is of a CPU alone
    lacks_cpp_kernels: bool = False  # which Inductor marks only on request
