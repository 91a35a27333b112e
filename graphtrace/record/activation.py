"""Turns the recorder on."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from graphtrace import _wanted
from graphtrace.record import faults

_installed = False


def install() -> None:
    """Starts recording if PyTorch's tracing is on. `import torch` does this by itself, unless its autoload is off."""
    global _installed
    if not _wanted():
        return
    try:
        # This can call install() too.
        import_module("torch")
        if not _installed:
            _installed = True
            _activate()
    except Exception as error:
        faults.warn_once("not recording", error)


def _activate() -> None:
    from graphtrace.record import compat, fusion, probe
    from graphtrace.record.imports import Callback, Finder, when_imported
    from graphtrace.record.lost_marks import connect_marks
    from graphtrace.record.probes import collectives, gc_pauses, graph_calls, other_backends, spans, stacks
    from graphtrace.record.recorder import Recorder
    from graphtrace.record.worker import Task, Worker

    handler = compat.trace_handler()
    if handler is not None and not handler.root_dir:
        return
    worker = Worker()

    def patching(patch: Callback, on_error: Callable[[Exception], object]) -> Callback:
        return lambda module: worker.call(Task(partial(patch, module), on_error))

    note_fusions = patching(partial(fusion.patch, worker=worker), fusion.warn)
    keep_fusions = patching(fusion.patch_output_code, fusion.warn)
    if compat.is_compile_worker():
        # What a worker compiles, its parent registers.
        when_imported({compat.INDUCTOR_DEBUG: [note_fusions], compat.OUTPUT_CODE: [keep_fusions]})
        return

    recorder = Recorder(worker)
    recorder.attach()
    compat.hide_from_dynamo(Finder.find_spec, callees=True)
    probes = [collectives.Collectives, spans.Spans, gc_pauses.GcPauses, stacks.Stacks, other_backends.OtherBackends]
    for kind in probe.wanted(probes):
        recorder.lifecycle.probes.append(wanted := kind(recorder))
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
