"""What a trace holds, as plain data. Times are nanoseconds since the epoch, on each rank's own clock."""

from graphtrace.model.compile import Compile, CompileEvent, CompileId, Frame, Link, Span, Specialization
from graphtrace.model.dump import Dump
from graphtrace.model.executions import NO_TIME, Execution, Executions
from graphtrace.model.graph import Graph
from graphtrace.model.problem import Problem, TraceError
from graphtrace.model.trace import Gap, Mark, Process, Rank, Trace

__all__ = [
    "NO_TIME",
    "Compile",
    "CompileEvent",
    "CompileId",
    "Dump",
    "Execution",
    "Executions",
    "Frame",
    "Gap",
    "Graph",
    "Link",
    "Mark",
    "Problem",
    "Process",
    "Rank",
    "Span",
    "Specialization",
    "Trace",
    "TraceError",
]
