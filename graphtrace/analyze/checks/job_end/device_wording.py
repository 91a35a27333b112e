"""What a trace from GPUs cannot tell about a job's end, and how to find out. For recorded and inferred verdicts."""

from __future__ import annotations

from collections.abc import Iterable

from graphtrace._text import duration, ranks

WEDGED = "Look at that GPU with `nvidia-smi` and for Xid errors in `dmesg`, and at the kernels before that collective."
FIND_THE_GPU = (
    "Look for Xid errors in each host's `dmesg`, and at Flight Recorder's dump. In a run with "
    "TORCH_NCCL_ENABLE_TIMING=1 the trace tells which GPU has not reached a collective; with CUDA_LAUNCH_BLOCKING=1 "
    "each host stops where its GPU does."
)
OR_ITS_GPU = "It may be waiting for its own GPU: `py-spy dump --native` tells, and `nvidia-smi` shows that GPU."
ASK_THE_LAUNCHER = (
    "The launcher's output tells who ended first, and when. NCCL's peers get no error, so a rank that died can look "
    "like one that was ended; and an end long after the trace's last sign of life means that the job had hung."
)
MAY_REPLAY = "which a server does when it is idle, or replays CUDA graphs of its own: replays are not seen"


def last_seen_launching(numbers: Iterable[int]) -> str:
    return (
        f"the last sign of life of {ranks(numbers)} is inside a launch, and one that blocks stops all such signs, "
        "so the trace cannot tell whether the job was stuck"
    )


def stood_still(numbers: Iterable[int], longest_ns: int, *, serves: bool) -> str:
    why = MAY_REPLAY if serves else "which a host also does while its GPU tunes kernels or catches up"
    return f"{ranks(numbers)} stood still for {duration(longest_ns)}, {why}"
