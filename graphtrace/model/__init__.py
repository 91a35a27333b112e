"""What a trace holds, as plain data. Times are nanoseconds since the epoch, on each rank's own clock."""

from graphtrace.model.columns import NO_TIME
from graphtrace.model.compile import (
    Compile,
    CompileEvent,
    CompileId,
    Frame,
    Link,
    Span,
    Specialization,
    UncalledWrapper,
)
from graphtrace.model.dump import Dump
from graphtrace.model.executions import Execution, Executions
from graphtrace.model.graph import Graph
from graphtrace.model.problem import Problem, TraceError
from graphtrace.model.process_group import GroupStatus, ProcessGroup
from graphtrace.model.profile import Kernel
from graphtrace.model.rank import Gap, Process, Rank
from graphtrace.model.site import Site
from graphtrace.model.stack import Stack
from graphtrace.model.timeline import Event, Mark, Timeline
from graphtrace.model.trace import Trace

__all__ = [
    "NO_TIME",
    "Compile",
    "CompileEvent",
    "CompileId",
    "Dump",
    "Event",
    "Execution",
    "Executions",
    "Frame",
    "Gap",
    "Graph",
    "GroupStatus",
    "Kernel",
    "Link",
    "Mark",
    "Problem",
    "Process",
    "ProcessGroup",
    "Rank",
    "Site",
    "Span",
    "Specialization",
    "Stack",
    "Timeline",
    "Trace",
    "TraceError",
    "UncalledWrapper",
]
