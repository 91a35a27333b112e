"""The kernels of each call: on a device those that were launched during it, and on a CPU its outermost ops."""

import re
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphtrace.ir.ops import moves_no_data
from graphtrace.model.profile import KernelColumns, ProfiledCall
from graphtrace.read.profiles.calls import is_mark
from graphtrace.read.profiles.events import ON_DEVICE, OP, RUNTIME_CALL, Events, Profile
from graphtrace.read.profiles.spans import Column, Spans

# An operator, or a generated kernel. PyTorch's other labels have spaces in them.
_OP_NAME = re.compile(r"[\w.]+(::[\w.]+)?")
_LAUNCH = re.compile(r"Launch(?!HostFunc)")


class CallKernels:
    """`spans` are the calls, on the profile's clock."""

    def __init__(self, profile: Profile, spans: Spans) -> None:
        self._profile, self._spans = profile, spans
        events = profile.events
        self._runtime = events.take(events.role == RUNTIME_CALL)
        self._kernels = events.take(events.role == ON_DEVICE)
        self._host = events.take(~np.isin(events.role, (RUNTIME_CALL, ON_DEVICE)))
        # Lays the calls end to end on one axis, on which all can be searched at once.
        lengths = spans.end_ns - spans.start_ns + 1
        self._shift = np.cumsum(lengths) - lengths - spans.start_ns

    @property
    def all_device_ns(self) -> int | None:
        """Of every kernel, also outside the calls. None if no device was traced."""
        return int((self._kernels.end_ns - self._kernels.start_ns).sum()) if len(self._kernels) else None

    @cached_property
    def uses_device(self) -> NDArray[np.bool_]:
        """For each call, whether it is seen to launch a kernel."""
        call, ops = self._ops
        is_triton = self._named(lambda name: name.startswith("triton_"))[ops.name]
        launching = np.concatenate([self._launches[0], self._unanswered, call[is_triton]])
        return np.isin(np.arange(len(self._spans)), launching)

    def measure(self, on_device: NDArray[np.bool_], origin_ns: int = 0) -> list[ProfiledCall | None]:
        """`on_device` tells which calls are of graphs for an accelerator. None where no kernel of a call is seen."""
        op_call, ops = self._ops
        on_cpu = np.flatnonzero(~on_device[op_call] & ~self._named(moves_no_data)[ops.name])
        launch_call, launch_ns, kernels = self._launches
        launched = np.flatnonzero(launch_call >= 0)
        launched = launched[on_device[launch_call[launched]]]
        launch_call, launch_ns, kernels = launch_call[launched], launch_ns[launched], kernels.take(launched)

        def joined(of_ops: NDArray[np.int64], of_kernels: Column) -> Column:
            return np.concatenate([of_ops[on_cpu], of_kernels])

        call, start_ns = joined(op_call, launch_call), joined(ops.start_ns, kernels.start_ns)
        order = np.lexsort((start_ns, joined(ops.start_ns, launch_ns), call))
        op = joined(np.arange(len(ops)), self._op_at(launch_call, launch_ns))[order]
        columns = KernelColumns(
            self._profile.names,
            [f"GPU {device}, stream {stream}" for device, stream in self._profile.tracks],
            joined(ops.name, kernels.name)[order].astype(np.int32),
            start_ns[order] + origin_ns,
            (joined(ops.end_ns, kernels.end_ns) - start_ns)[order],
            joined(np.full(len(ops), -1), kernels.track)[order].astype(np.int32),
            np.append(ops.name, -1)[op].astype(np.int32),
            (op >= 0) & (np.diff(op, prepend=-1) == 0),
        )
        borders = np.searchsorted(call[order], np.arange(len(self._spans) + 1))
        totals = np.diff(np.append(0, np.cumsum(columns.duration_ns))[borders])
        rows = map(slice, borders[:-1].tolist(), borders[1:].tolist())
        return [
            ProfiledCall(columns, own, total, is_whole) if own.stop > own.start else None
            for own, total, is_whole in zip(rows, totals.tolist(), self._is_whole(on_device).tolist(), strict=True)
        ]

    def _is_whole(self, on_device: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """A kernel is missing if it had not run when the profiler stopped, or if the file is cut."""
        is_whole = ~(np.isin(np.arange(len(self._spans)), self._unanswered) & on_device)
        if self._profile.is_cut:
            last_launch, last_op = (events.start_ns.max(initial=0) for events in (self._runtime, self._host))
            is_whole &= self._spans.end_ns <= np.where(on_device, last_launch, last_op)
        return is_whole

    @cached_property
    def _ops(self) -> tuple[Column, Events]:
        """The outermost ops of the calls, in order, and the call of each."""
        is_op = self._named(lambda name: bool(_OP_NAME.fullmatch(name)) and not is_mark(name))
        ops = self._host.take((self._host.role == OP) & is_op[self._host.name])
        call = self._spans.innermost(ops.track, ops.start_ns, ops.end_ns)
        order = np.lexsort((-ops.end_ns, ops.start_ns, call))
        order = order[call[order] >= 0]
        shift = self._shift[call[order]]
        reached = np.maximum.accumulate(np.append(0, ops.end_ns[order] + shift))[:-1]
        outermost = order[ops.start_ns[order] + shift >= reached]
        return call[outermost], ops.take(outermost)

    def _op_at(self, call: Column, time_ns: Column) -> Column:
        """Among the outermost ops, or -1."""
        op_call, ops = self._ops
        time_ns, shift = time_ns + self._shift[call], self._shift[op_call]
        op = np.searchsorted(ops.start_ns + shift, time_ns, "right") - 1
        return np.where(time_ns <= np.append(ops.end_ns + shift, -1)[op], op, -1)

    @cached_property
    def _launches(self) -> tuple[Column, Column, Events]:
        """The device's kernels, each with the call that launched it, or -1, and with the time of that."""
        kernels, host = self._kernels, self._host
        launch, op = _find(kernels.correlation, self._runtime.correlation), _find(kernels.external_id, host.external_id)
        track, time_ns = np.append(host.track, -1)[op], np.append(host.start_ns, -1)[op]
        has_launch = launch >= 0
        track[has_launch] = self._runtime_track[launch[has_launch]]
        time_ns[has_launch] = self._runtime.start_ns[launch[has_launch]]
        return self._spans.innermost(track, time_ns, time_ns), time_ns, kernels

    @cached_property
    def _runtime_track(self) -> Column:
        """The device's library may number threads its own way, so that of the op is trusted first."""
        op = _find(self._runtime.external_id, self._host.external_id)
        return np.where(op >= 0, np.append(self._host.track, -1)[op], self._runtime.track)

    @cached_property
    def _unanswered(self) -> Column:
        """The call of each launch that has no kernel."""
        runtime = self._runtime
        is_launch = self._named(lambda name: bool(_LAUNCH.search(name)))[runtime.name]
        rows = np.flatnonzero(is_launch & ~np.isin(runtime.correlation, self._kernels.correlation))
        return self._spans.innermost(self._runtime_track[rows], runtime.start_ns[rows], runtime.start_ns[rows])

    def _named(self, test: Callable[[str], bool]) -> NDArray[np.bool_]:
        return np.array(list(map(test, self._profile.names)), bool)


def _find(wanted: Column, ids: Column) -> Column:
    """The position of each among `ids`, or -1. An id of 0 stands for none."""
    order = np.append(np.argsort(ids, kind="stable"), -1)
    found = order[np.searchsorted(ids[order[:-1]], wanted)]
    return np.where((wanted != 0) & (np.append(ids, 0)[found] == wanted), found, -1)
