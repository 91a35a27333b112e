"""When the kernels of a rank's profiled executions ran."""

import numpy as np

from graphtrace.model import Executions
from graphtrace.report.html.blobs import Blobs
from graphtrace.report.html.payload.lane import DeviceTimesData


def device_times(executions: Executions, origin: int, blobs: Blobs) -> DeviceTimesData | None:
    indexes = executions.profiled_rows()
    if not len(indexes):
        return None
    calls = [call for execution in executions.take(indexes) if (call := execution.profiled_call)]
    starts, ends = np.array([call.span_ns for call in calls], np.int64).T
    device_ns = np.array([call.device_ns for call in calls], np.int64)
    columns = np.diff(indexes, prepend=0), np.diff(starts, prepend=starts[0]), ends - starts, device_ns
    return {"columns": blobs.add_columns(*columns), "start": int(starts[0]) - origin}
