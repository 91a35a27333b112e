"""Turns the recorder on."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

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
        faults.report(error, "not recording")


def _activate() -> None:
    from graphtrace.record import compat, hooks, marks
    from graphtrace.record.imports import Finder, when_imported
    from graphtrace.record.recorder import Recorder

    handler = compat.trace_handler()
    if handler is not None and not handler.root_dir:
        return
    if compat.is_compile_worker():
        # What a worker compiles, its parent registers.
        when_imported({compat.INDUCTOR_DEBUG: _fusion("patch"), compat.OUTPUT_CODE: _fusion("patch_output_code")})
        return

    recorder = Recorder()
    recorder.fusion_groups = _fusion("groups_of")
    recorder.attach()
    for function in (compat.is_being_compiled, Finder.find_spec):
        compat.hide_from_dynamo(function, callees=True)
    marks.connect(recorder.mark, compat.is_being_compiled)

    def patch_output_code(module: ModuleType) -> None:
        try:
            hooks.patch_graphs(module, recorder)
        except Exception as error:
            recorder.step_aside(error)
        else:
            _fusion("patch_output_code")(module)

    when_imported(
        {
            compat.PROCESS_GROUPS: lambda module: hooks.patch_process_groups(module, recorder),
            compat.DYNAMO: lambda _: recorder.look_around(),
            compat.INDUCTOR_DEBUG: _fusion("patch"),
            compat.OUTPUT_CODE: patch_output_code,
        }
    )


def _fusion(name: str) -> Callable[[Any], Any]:
    """A function of the fusion module, whose failure costs only the fusion groups."""

    def call(argument: Any) -> Any:
        try:
            return getattr(import_module("graphtrace.record.fusion"), name)(argument)
        except Exception as error:
            faults.report(error, "not recording which operations each kernel holds")
            return None

    return call
