"""The usual fix for each sort of failed guard."""

import re

_MODE = r"grad_mode|\.training\b"
AFTER_AUTOMATIC_DYNAMIC = (
    "PyTorch makes a size dynamic once it has changed, so this dies down by itself. To save these compiles, call "
    "torch._dynamo.mark_dynamic on the input before the first call; sizes 0 and 1 always get a graph of their own."
)
_FIXES = (
    (
        r"size mismatch|stride mismatch|\.size\(\)|\.shape",
        "Mark the size that varies with torch._dynamo.mark_dynamic, or pad to a few fixed sizes.",
    ),
    (
        rf"GLOBAL_STATE|requires_grad|{_MODE}",
        "One recompile between training and evaluation is normal; keep the mode the same otherwise.",
    ),
    (r"dtype mismatch|dispatch key|device", "Pass tensors of one dtype and device."),
    (r"___check_(obj|type)_id", "Reuse one object; a new module, function or class on each call needs a new graph."),
    (r"len\(|keys\(\)", "Keep the container's length and keys fixed, or stack its items into a tensor."),
    (r"== -?\d", "Pass the number as a tensor, so that its value is no part of the graph."),
    (r"==", "Keep the value that changes out of the compiled function: branch on it outside, or pass a bool."),
)


def fix_for(guard: str) -> str:
    advice = (fix for pattern, fix in _FIXES if re.search(pattern, guard))
    return next(advice, "Keep what the guard tests the same from call to call.")


def is_mode_switch(guard: str) -> bool:
    """Between training and evaluation."""
    return bool(re.search(_MODE, guard))
