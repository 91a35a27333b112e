"""Recognises what graphtrace itself wrote. It often lies in the trace folder, and it can quote the log."""

import os
import re

_SCRIPT = b'"""A graph that torch.compile was given'
# Exact enough that a job's own prints, at the top of a file with records, are not taken for one.
_STARTS = {
    "a finished report": rb'(?is)<!doctype html>.{0,4000}<meta name="generator" content="graphtrace',
    "a picture": rb'<svg xmlns="|digraph \{\ngraph \[',
    "an export": rb'\{"displayTimeUnit":"ms","otherData":\{"origin_ns"|rank,index,step,graph,'
    rb'|\{"rank":\d+,("index":\d+,"step":|"pid":\d+,"line":\d+,"time":"[^"]*","record":)',
    "an extracted script": re.escape(_SCRIPT),
    "a table of benchmark results": rb'\{\n  "results": \[(\]|\s+\{\s+"name": ".*",\s+"count": )|name,count,calls,',
}
_DRAFT = re.compile(r"\.graphtrace-\w+\.tmp")


def kind_of_output(head: bytes) -> str | None:
    """What a file that starts so is, if one of graphtrace's commands wrote it."""
    return next((kind for kind, start in _STARTS.items() if re.match(start, head)), None)


def without_outputs(folder: str, names: list[str]) -> list[str]:
    """Leaves out those known by their place: unfinished outputs, and the dumps that `extract` put beside a script."""
    extracted = (".txt", ".json") if _is_script(folder.rstrip(os.sep) + ".py") else ()
    return [name for name in names if not (name.endswith(extracted) or _DRAFT.fullmatch(name))]


def _is_script(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(len(_SCRIPT)) == _SCRIPT
    except OSError:
        return False
