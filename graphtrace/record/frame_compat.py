"""What the recorder knows of how Dynamo makes a wrapper and takes on a frame."""

import os
import traceback
from collections.abc import Mapping
from types import CodeType, FrameType
from typing import Any

import torch

from graphtrace.record import compat, places

EVAL_FRAME = "torch._dynamo.eval_frame"
TRACED_GRAPH = "dynamo_output_graph"  # the key of a record that is logged while the tracer is still there

_TORCH = os.path.dirname(torch.__file__)
_CONVERT_FRAME = os.path.join(_TORCH, "_dynamo", "convert_frame.py")
_FILES_OF_COMPILE = (torch.__file__, os.path.join(_TORCH, "nn", "modules", "module.py"))


def frame_being_compiled(innermost: FrameType) -> tuple[str, CodeType, Mapping[str, Any]] | None:
    """Its compile id, its code from before any break, and its variables. `innermost` is of the thread that compiles."""
    for frame, _ in traceback.walk_stack(innermost):
        if frame.f_code.co_name == "_compile" and frame.f_code.co_filename == _CONVERT_FRAME:
            given = frame.f_locals
            return str(given["compile_id"]), compat.before_any_break(given["code"]), given["locals"]
    return None


def caller_of_compile(innermost: FrameType) -> FrameType | None:
    """Whoever asked for the wrapper that is being made. None if PyTorch did, for its own ends."""
    outside_ours = (frame for frame, _ in traceback.walk_stack(innermost) if not places.is_ours(frame))
    caller = next((frame for frame in outside_ours if frame.f_code.co_filename not in _FILES_OF_COMPILE), None)
    return None if caller is None or places.is_torchs(caller.f_code) else caller
