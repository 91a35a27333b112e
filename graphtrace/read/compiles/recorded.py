"""What the recorder saw of a process's frames, wrappers and packages."""

from collections import defaultdict, deque
from typing import Any

from graphtrace import schema
from graphtrace.model import CompileId
from graphtrace.read.compiles.frames import logged_stack
from graphtrace.read.compiles.group import parse_compile_id
from graphtrace.read.compiles.locations import Sources
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.values import as_texts


class RecordedFrames:
    """One for each compile. `_dynamo.reset()` gives out ids again, so those of one id go by their order."""

    def __init__(self, log: ProcessLog) -> None:
        self._by_id: dict[CompileId | None, deque[dict[str, Any]]] = defaultdict(deque)
        for item in log.named(schema.FRAME):
            self._by_id[parse_compile_id(item.body.get("compile_id"))].append(item.body)

    def take(self, compile_id: CompileId) -> dict[str, Any] | None:
        return self._by_id[compile_id].popleft() if self._by_id.get(compile_id) else None


def sources_of(log: ProcessLog) -> Sources:
    strings = log.strings()
    folders = (folder for item in log.named(schema.LIBRARIES) for folder in as_texts(item.body.get("folders")))
    first = next((item for item in log.items if item.name == "dynamo_start"), None)
    return Sources(strings, filter(None, folders), logged_stack(first and first.body.get("stack"), strings))
