"""The job's own captures of CUDA graphs, as a server makes them. Their replays run graphs without calling them.

The hooks only note the two Python calls, on the job's thread. Any call into the device's runtime could ruin a capture.
"""

import functools
import sys
from types import FrameType
from typing import Any

import torch

from graphtrace import schema
from graphtrace.record import compat, patches, places
from graphtrace.record.probes.base import RecorderProbe
from graphtrace.record.ring import Entry

_CLASSES = (("cuda", "CUDAGraph"), ("xpu", "XPUGraph"), ("accelerator", "Graph"))
# These capture to time kernels, or replay inside a graph's call, which is seen.
_COMPILERS = ("torch._inductor.", "torch._dynamo.", "triton.")


class Captures(RecorderProbe):
    name = "captures"
    subject = "captures of CUDA graphs"

    def install(self) -> None:
        self._open: dict[int, Entry] = {}  # by the id() of the CUDA graph
        for helper in (Captures._begin, Captures._end):
            compat.hide_from_dynamo(helper, callees=True)
        for module, name in _CLASSES:
            if graph_class := getattr(getattr(torch, module, None), name, None):
                self._patch(graph_class)

    def restart_in_child(self) -> None:
        self._open.clear()

    def _patch(self, graph_class: Any) -> None:
        original_begin, original_end = graph_class.capture_begin, graph_class.capture_end
        begin, end = self._begin, self._end

        @functools.wraps(original_begin)
        def capture_begin(self: Any, *args: Any, **kwargs: Any) -> Any:
            result = original_begin(self, *args, **kwargs)
            begin(self)
            return result

        @functools.wraps(original_end)
        def capture_end(self: Any, *args: Any, **kwargs: Any) -> Any:
            has_raised = True
            try:
                result = original_end(self, *args, **kwargs)
                has_raised = False
                return result
            finally:
                end(self, has_raised)

        for name, wrapper in (("capture_begin", capture_begin), ("capture_end", capture_end)):
            compat.hide_from_dynamo(wrapper, callees=False)
            patches.replace(graph_class, name, wrapper)

    def _begin(self, graph: Any) -> None:
        caller = sys._getframe(1).f_back
        recording = self._recorder.started_recording() if self.is_on and not _is_a_compilers(caller) else None
        if recording is None:
            return
        frame = places.users_frame(caller)
        key = schema.CAPTURE_SERIES, places.line_of(frame)
        facts = {"kind": "span", "name": "CUDA graph capture", "series": schema.CAPTURE_SERIES}
        site = recording.sites.known.get(key) or self._recorder.add_site(
            recording, key, {**facts, **places.place_of(frame, caller)}
        )
        self._open[id(graph)] = recording.ring.begin(site.tag, site.series)

    def _end(self, graph: Any, has_raised: bool) -> None:
        if entry := self._open.pop(id(graph), None):
            self._recorder.end(entry, has_raised)


def _is_a_compilers(frame: FrameType | None) -> bool:
    """By the first caller past PyTorch's own helpers."""
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_COMPILERS) or not module.startswith(("torch.", "contextlib")):
            return module.startswith(_COMPILERS)
        frame = frame.f_back
    return False
