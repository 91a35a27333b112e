"""Puts the recorder's hooks into PyTorch, and takes them out again."""

import os
from collections.abc import Callable
from functools import cache, partial

from graphtrace.record import compat, fusion, patches, probe
from graphtrace.record.imports import Callback, Finder, when_imported
from graphtrace.record.lost_marks import connect_marks
from graphtrace.record.probes import (
    captures,
    collectives,
    gc_pauses,
    graph_calls,
    group_status,
    names,
    other_backends,
    spans,
    stacks,
)
from graphtrace.record.probes.base import RecorderProbe
from graphtrace.record.recorder import Recorder
from graphtrace.record.torch_log import TorchLog
from graphtrace.record.worker import Task, Worker

_PROBES = [
    collectives.Collectives,
    spans.Spans,
    gc_pauses.GcPauses,
    stacks.Stacks,
    other_backends.OtherBackends,
    names.Names,
    group_status.GroupStatus,
    captures.Captures,
]

is_installed = False
is_for_good = False


@cache
def the_worker() -> Worker:
    return Worker()


@cache
def the_recorder() -> Recorder:
    """One for the life of the process, since graphs keep calling the one that they were compiled under."""
    return Recorder(the_worker())


@cache
def _the_probe(kind: type[RecorderProbe]) -> RecorderProbe:
    return kind(the_recorder())


def install_for_good() -> str | None:
    """Returns why not, if it cannot."""
    global is_for_good
    if is_installed:
        return None if is_for_good else "it was called inside `with graphtrace.recording()`"
    handler = compat.trace_handler()
    if handler is not None and not handler.root_dir:
        if not (folder := os.environ.get("TORCH_DTRACE") or os.environ.get("TORCH_TRACE")):
            return "PyTorch's tracing is off; set TORCH_TRACE"
        handler.root_dir = folder
        compat.trace_logger.addHandler(handler)
    is_for_good = True
    install(TorchLog())
    return None


def install(torch_log: TorchLog, *, for_a_block: bool = False) -> None:
    global is_installed
    # Restores what was still covered by someone else's hook the last time.
    patches.undo()
    is_installed, worker = True, the_worker()

    def patching(patch: Callback, on_error: Callable[[Exception], object]) -> Callback:
        return lambda module: worker.call(Task(partial(patch, module), on_error))

    note_fusions = patching(partial(fusion.patch, worker=worker), fusion.warn)
    keep_fusions = patching(fusion.patch_output_code, fusion.warn)
    if compat.is_compile_worker():
        # What a worker compiles, its parent registers.
        when_imported({compat.INDUCTOR_DEBUG: [note_fusions], compat.OUTPUT_CODE: [keep_fusions]})
        return

    recorder = the_recorder()
    probes = [_the_probe(kind) for kind in probe.wanted(_PROBES)]
    recorder.attach(torch_log, list(probes), for_a_block=for_a_block)
    compat.hide_from_dynamo(Finder.find_spec, callees=True)
    for wanted in probes:
        wanted.attempt(wanted.install)
    connect_marks(recorder)
    record_calls = patching(partial(graph_calls.patch_graphs, recorder=recorder), recorder.step_aside)
    when_imported(
        {
            compat.PROCESS_GROUPS: [partial(graph_calls.patch_process_groups, recorder=recorder)],
            compat.DYNAMO: [lambda _: recorder.look_around()],
            compat.INDUCTOR_DEBUG: [note_fusions],
            compat.OUTPUT_CODE: [record_calls, keep_fusions],
        }
    )
    recorder.begin()


def uninstall() -> None:
    global is_installed
    patches.undo()
    is_installed = False
    the_worker().wait_until_gone()
