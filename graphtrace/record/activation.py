"""Turns the recorder on for the rest of the process."""

import os
from importlib import import_module

from graphtrace import _wanted
from graphtrace.record import faults


def install() -> None:
    """Records from now on, into the folder that TORCH_TRACE names, or says why it cannot.

    `import torch` does this by itself, unless its autoload is off or the variable was set later.
    """
    if why_not := _start():
        faults.warn_once(f"install() records nothing: {why_not}")


def autoload() -> None:
    _start()


def _start() -> str | None:
    if os.environ.get("GRAPHTRACE") == "0":
        return "GRAPHTRACE=0 is set"
    if not _wanted():
        return "TORCH_TRACE is not set; set it first, or use `with graphtrace.recording()`"
    try:
        # This can come here too.
        import_module("torch")
        from graphtrace.record import hooks

        return hooks.install_for_good()
    except Exception as error:
        faults.warn_once("not recording", error)
        return None
