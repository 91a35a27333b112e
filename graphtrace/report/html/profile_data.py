"""What the page says of the profiles that a trace was read with."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from graphtrace import _text
from graphtrace.analyze.graphs.kernel_times import KernelTime, profiled_calls
from graphtrace.ir.timed_calls import generated_name
from graphtrace.model import Graph, Trace
from graphtrace.model.profile import SEE_CPP_KERNELS
from graphtrace.report.html.payload.graphs import KernelCallData, RunKernel, TimeData

SOURCE = "profile"
_MOST_NAMES = 4
NOT_IN_CODE = -1


def time_data(time: KernelTime | None) -> list[TimeData]:
    if time is None:
        return []
    lines = [f"The median of {_text.count(time.samples, 'profiled call')}", *time.kernels[:_MOST_NAMES]]
    return [{"source": SOURCE, "ns": time.ns, "summary": str(time), "lines": lines}]


def unplaced_kernels(
    times: Iterable[KernelTime], copies: list[Graph], rank: int, graph: str, row: int, graph_calls: int | None
) -> Iterator[RunKernel]:
    """Rows of the run's list for the kernels that only the profile knows."""
    profiled = len(profiled_calls(copies))
    for time in times:
        # What only some calls ran, as a first call does when it tunes, is not taken for the rule.
        runs = graph_calls if graph_calls is None or 2 * time.samples > profiled else time.samples
        each = time.ns / time.launches
        call: KernelCallData = {
            "index": NOT_IN_CODE,
            "name": time.kernels[0],
            "kind": "generated" if generated_name(time.kernels[0]) else "extern",
            "line": 0,
            "definition": None,
            "nodes": [],
            "ops": [time.op.removeprefix("aten::")] if time.op and "::" in time.op else [],
            "prepares": [],
            "read": None,
            "written": None,
            "branch": False,
            "times": [data | {"ns": each, "summary": _text.duration(each)} for data in time_data(time)],
        }
        yield {
            "rank": rank,
            "graph": graph,
            "row": row,
            "call": call,
            "repeats": time.launches,
            "calls": None if runs is None else runs * time.launches,
            "sources": [],
            "moreSources": 0,
            "totals": {} if runs is None else {SOURCE: runs * time.ns},
        }


def profile_notes(trace: Trace) -> list[str]:
    uses = [use for use in trace.profiles if use.calls]
    if not uses:
        return []
    calls, numbers = sum(use.calls for use in uses), _text.ranks(use.rank for use in uses)
    notes = [f"{_text.count(len(uses), 'profile')} measured {_text.count(calls, 'call')} of graphs on {numbers}."]
    if borrowed := [use.rank for use in uses if not use.is_per_execution]:
        notes.append(f"On {_text.ranks(borrowed)} those are not this trace's calls: each graph has its median call.")
    on_device = [use for use in uses if use.other_device_ns is not None]
    if outside := sum(use.other_device_ns or 0 for use in on_device):
        share = outside / (outside + sum(use.device_ns for use in on_device))
        notes.append(f"Another {_text.duration(outside)} of kernels ({share:.0%} of all) ran outside those calls.")
    if any(use.lacks_cpp_kernels for use in uses):
        notes.append(f"Times and shares leave out C++ kernels; {SEE_CPP_KERNELS}.")
    return notes
