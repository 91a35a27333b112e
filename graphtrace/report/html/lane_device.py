"""When the kernels of a rank's profiled executions ran."""

import numpy as np

from graphtrace.model import Executions
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.clocks import Clocks
from graphtrace.report.html.payload.lane import DeviceTimesData
from graphtrace.report.html.payload.timeline import ProfiledStretch
from graphtrace.report.html.scope import Scope


def device_times(executions: Executions, origin: int, blobs: Blobs) -> DeviceTimesData | None:
    indexes = executions.profiled_rows()
    if not len(indexes):
        return None
    calls = [call for execution in executions.take(indexes) if (call := execution.profiled_call)]
    starts, ends = np.array([call.span_ns for call in calls], np.int64).T
    device_ns = np.array([call.device_ns for call in calls], np.int64)
    columns = np.diff(indexes, prepend=0), np.diff(starts, prepend=starts[0]), ends - starts, device_ns
    return {"columns": blobs.add_columns(*columns), "start": int(starts[0]) - origin}


def profiled_stretch(scope: Scope, clocks: Clocks) -> ProfiledStretch | None:
    """A profile covers a few steps of a long run, which would be hard to find."""
    for rank in scope.by_priority if scope.trace.profiles else ():
        executions = scope.executions(rank)
        if len(rows := executions.profiled_rows()):
            first, last = executions[int(rows[0])], executions[int(rows[-1])]
            assert first.start_ns is not None and last.profiled_call
            origin = clocks.origins[rank.number]
            return {
                "rank": rank.number,
                "start": first.start_ns - origin,
                "end": last.profiled_call.span_ns[1] - origin,
            }
    return None
