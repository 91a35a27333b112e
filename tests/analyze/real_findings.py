"""Reading the findings on a real job."""

import graphtrace
from graphtrace import schema
from tests.support import JOBS


def diagnosed(folder):
    return graphtrace.diagnose(graphtrace.load_trace(folder)).findings


def about(findings, kind, name):
    (finding,) = [each for each in findings if each.kind == kind and name in each.message]
    return finding


def line_in(job, text):
    """Such as "train.py:7", for the one line that begins so."""
    lines = (JOBS / f"{job}.py").read_text().split("\n")
    (number,) = [number for number, line in enumerate(lines, 1) if line.strip().startswith(text)]
    return f"{job}.py:{number}"


def without_recorded_names(folder, copy):
    """As an earlier release would have recorded it, so that names come from PyTorch's own records."""
    for log in folder.glob("*.log"):
        lines = log.read_bytes().splitlines(keepends=True)
        (copy / log.name).write_bytes(b"".join(line for line in lines if schema.FRAME.encode() not in line))
    return copy
