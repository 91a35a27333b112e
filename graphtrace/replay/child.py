"""The process that runs scripts. One serves many; a new one starts after a crash or a timeout."""

import json
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from graphtrace.model import TraceError
from graphtrace.replay.script import runtime_text

_LEAST_START_SECONDS = 180
# Each of these would make the child log, perhaps into the trace folder.
_DROPPED = ("TORCH_TRACE", "TORCH_DTRACE", "TORCH_COMPILE_DEBUG", "TORCH_LOGS", "TORCHDYNAMO_REPRO", "GRAPHTRACE")


class ChildLost(Exception):
    """It crashed or ran out of time. The message says which, and at what stage."""


class Child:
    def __init__(self, folder: Path, modules: Sequence[str], timeout: float) -> None:
        """`folder` is its working folder. `modules` are imported before any script runs."""
        self._folder, self._modules, self._timeout = folder, modules, timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._replies: queue.Queue[bytes] = queue.Queue()
        self._devices: dict[str, int] = {}

    def devices(self) -> dict[str, int]:
        """How many there are of each type."""
        if not self._devices:
            self._start()
        return self._devices

    def run(self, script: str, device: str, fusers: Sequence[str], on_stage: Callable[[str], None]) -> dict[str, Any]:
        process = self._process or self._start()
        assert process.stdin
        # If it has died, the reply says so.
        with suppress(OSError):
            process.stdin.write(json.dumps({"script": script, "device": device, "fusers": fusers}).encode() + b"\n")
            process.stdin.flush()
        reply = self._await_reply("loading the graph", self._timeout, on_stage)
        if reply["errors"] and device != "cpu":
            # After a device-side assertion, every later CUDA call fails.
            self.stop()
        return reply

    def stop(self) -> None:
        if self._process:
            process, self._process = self._process, None
            with suppress(OSError):
                # The whole group, so that no compiler or compile worker stays behind.
                os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
            process.wait()
            with suppress(OSError):
                assert process.stdin
                process.stdin.close()

    def _start(self) -> "subprocess.Popen[bytes]":
        worker = self._folder / "graphtrace_worker.py"
        worker.write_text(runtime_text("worker"), "utf-8")
        with open(self._folder / "output", "wb") as output:
            self._process = process = subprocess.Popen(
                [sys.executable, str(worker), os.getcwd(), *self._modules],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                cwd=self._folder,
                env=_environment(),
                start_new_session=True,
            )
        self._replies = queue.Queue()
        threading.Thread(target=_forward_lines, args=(process.stdout, self._replies), daemon=True).start()
        try:
            reply = self._await_reply("importing torch", max(self._timeout, _LEAST_START_SECONDS), lambda _: None)
        except ChildLost as error:
            raise TraceError(f"the benchmark's process {error}; check that this import works in Python") from error
        if "refusal" in reply:
            raise TraceError(reply["refusal"])
        self._devices = reply["devices"]
        return process

    def _await_reply(self, stage: str, seconds: float, on_stage: Callable[[str], None]) -> dict[str, Any]:
        assert self._process
        deadline = time.monotonic() + seconds
        printed_before = (self._folder / "output").stat().st_size
        while time.monotonic() < deadline:
            try:
                line = self._replies.get(timeout=0.2)
            except queue.Empty:
                # Not the end of the pipe: a process that the child started can hold that open.
                if self._process.poll() is None or not self._replies.empty():
                    continue
                ending = _ending(self._process.returncode)
                self.stop()
                raise ChildLost(f"{ending} while {stage}{self._last_words(printed_before)}") from None
            reply: dict[str, Any] = json.loads(line)
            if "stage" not in reply:
                return reply
            on_stage(stage := reply["stage"])
        self.stop()
        raise ChildLost(f"timed out after {seconds:g} s while {stage}")

    def _last_words(self, start: int) -> str:
        with open(self._folder / "output", "rb") as output:
            output.seek(max(output.seek(0, os.SEEK_END) - 2000, start))
            lines = output.read().decode(errors="replace").strip().splitlines()
        return f"; its last output: {lines[-1].strip()[:200]}" if lines else ""


def _forward_lines(stream: Any, lines: "queue.Queue[bytes]") -> None:
    with stream:
        for line in stream:
            if line.endswith(b"\n"):
                lines.put(line)


def _ending(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
    return f"crashed ({name}{', perhaps out of memory' if name == 'SIGKILL' else ''})"


def _environment() -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(_DROPPED)}
    if paths := environment.get("PYTHONPATH"):
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, paths.split(os.pathsep)))
    return environment
