"""Recognises what graphtrace itself wrote. It often lies in the trace folder, and it can quote the log."""

import os
import re

from graphtrace._output import DUMPS_NOTICE, DUMPS_NOTICE_NAME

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
    """Leaves out those known by their place: unfinished outputs, and the dumps that `extract` wrote."""
    folder = os.path.abspath(folder)
    notices = (os.path.join(home, DUMPS_NOTICE_NAME) for home in (folder, os.path.dirname(folder)))
    has_dumps = _starts_with(folder + ".py", _SCRIPT) or any(_starts_with(path, DUMPS_NOTICE) for path in notices)
    extracted = (".txt", ".json") if has_dumps else ()
    return [name for name in names if not (name.endswith(extracted) or _DRAFT.fullmatch(name))]


def _starts_with(path: str, start: bytes) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(len(start)) == start
    except OSError:
        return False
