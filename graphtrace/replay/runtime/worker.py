"""The benchmark's child process. Requests and replies are lines of JSON; what a graph prints goes to stderr."""

import importlib
import json
import os
import queue
import re
import signal
import sys
import threading
from pathlib import Path
from typing import Any, TextIO


def serve(folder: str, modules: list[str]) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    requests: queue.Queue[str] = queue.Queue()
    threading.Thread(target=listen, args=(os.fdopen(os.dup(0)), requests), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def reply(**message: Any) -> None:
        print(json.dumps(message), file=replies, flush=True)

    try:
        # Before any row, so that the time limit of the first is not spent on this.
        import torch._inductor.compile_fx
    except Exception as error:
        return reply(refusal=f"bench needs torch, which cannot be imported ({describe(error)}); pip install torch")
    for module in modules:
        reply(stage=f"importing {module}")
        try:
            import_module(module, folder)
        except (Exception, SystemExit) as error:
            return reply(refusal=f"cannot import {module} ({describe(error)}); give --import a module or a .py file")
    accelerator = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    reply(devices={"cpu": 1} | ({accelerator.type: torch.accelerator.device_count()} if accelerator else {}))
    while True:
        request = json.loads(requests.get())
        try:
            script: dict[str, Any] = {"__name__": "replayed"}
            exec(compile(request["script"], "<graph>", "exec"), script)
            result = script["measure"](
                script["RECORDED"], request["device"], request["fusers"], lambda stage: reply(stage=stage)
            )
            result["errors"] = {fuser: describe(error) for fuser, error in result["errors"].items()}
        except Exception as error:
            result = {"errors": {"eager": describe(error)}}
        reply(**result)


def listen(stream: TextIO, requests: "queue.Queue[str]") -> None:
    for line in stream:
        requests.put(line)
    # The parent is gone, and with it the time limit.
    if hasattr(os, "killpg"):
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)


def import_module(module: str, folder: str) -> None:
    """As if from the user's working folder, where it must leave no __pycache__: that may be the trace folder."""
    if module.endswith(".py"):
        path = Path(folder, module)
        folder, module = str(path.parent), path.stem
    sys.path.insert(0, folder)
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        importlib.import_module(module)
    finally:
        sys.dont_write_bytecode = before


def describe(error: BaseException) -> str:
    error = getattr(error, "inner_exception", error)
    if missing := re.search(r"'_OpNamespace' '(\w+)' object has no attribute '(\w+)'", str(error)):
        fix = "use the torch that recorded it" if missing[1] in ("aten", "prims") else "load it with --import MODULE"
        return f"unknown op {missing[1]}::{missing[2]}; {fix}"
    if elsewhere := re.search(r"Could not run '(.*?)' with arguments from the '(\w+)' backend", str(error)):
        return f"{elsewhere[1]} does not run on {elsewhere[2]}; use the recorded device"
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:300]}".removesuffix(": ")


if __name__ == "__main__":
    serve(sys.argv[1], sys.argv[2:])
