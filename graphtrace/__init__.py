"""A flight recorder for torch.compile.

`import torch` loads this module through an entry point, so it imports nothing else until asked.
"""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphtrace._recorded_run import recording
    from graphtrace.analyze.diagnosis import diagnose
    from graphtrace.analyze.diff import diff
    from graphtrace.model import Trace, TraceError
    from graphtrace.read.load import load_runs, load_trace
    from graphtrace.record.activation import install
    from graphtrace.record.marks import mark, step
    from graphtrace.report.html import render

__version__ = "0.1.0"
__all__ = [
    "Trace",
    "TraceError",
    "diagnose",
    "diff",
    "install",
    "load_runs",
    "load_trace",
    "mark",
    "recording",
    "render",
    "step",
]

_HOMES = {
    "Trace": "model",
    "TraceError": "model",
    "diagnose": "analyze.diagnosis",
    "diff": "analyze.diff",
    "install": "record.activation",
    "load_runs": "read.load",
    "load_trace": "read.load",
    "mark": "record.marks",
    "recording": "_recorded_run",
    "render": "report.html",
    "step": "record.marks",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphtrace' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"graphtrace.{_HOMES[name]}"), name)
    if not _HOMES[name].startswith(("record.", "_recorded_run")):
        import_module("graphtrace.model").Trace.summary_hook = _notebook_summary
    return value


def _notebook_summary(trace: Trace) -> str:
    """Imports the report only once a notebook shows a trace."""
    html: str = import_module("graphtrace.report.notebook").summary_html(trace)
    return html


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _wanted() -> bool:
    tracing = os.environ.get("TORCH_TRACE") or os.environ.get("TORCH_DTRACE")
    return bool(tracing or os.environ.get("TORCH_COMPILE_DEBUG") == "1") and os.environ.get("GRAPHTRACE") != "0"


def _autoload() -> None:
    """Called by `import torch`, which fails if this raises."""
    if _wanted():
        try:
            import_module("graphtrace.record.activation").autoload()
        except Exception as error:
            import sys

            print(f"graphtrace: not recording; the job goes on ({error!r})", file=sys.stderr)
