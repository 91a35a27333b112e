"""Who this process is, and which job it belongs to."""

import hashlib
import os
import platform
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from graphtrace import schema

# Equal on all hosts of one job. The master's port comes second: a restart changes it, and a script may set it late.
_JOB_VARIABLES = ("TORCHELASTIC_RUN_ID", "SLURM_JOB_ID", "SLURM_STEP_ID", "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid")
_SPAWNED_BY = ("from multiprocessing.", "--multiprocessing-fork")
_SHELLS = ("sh", "bash", "dash", "zsh")
# Positions in /proc/<pid>/stat, counted from the command name.
_NAME, _PARENT, _START_TIME, _STACK = 0, 2, 20, 26


class Identity:
    """Made when the process starts, while its parent is still there to be asked."""

    def __init__(self, forked_from: "Identity | None" = None) -> None:
        self.pid = os.getpid()
        self.id = _process_id(self.pid) or os.urandom(8).hex()
        self.group: tuple[int, int] | None = forked_from.group if forked_from else None  # rank and world size
        self.forked_from = forked_from
        self.started_by = _process_id(os.getppid())
        self._inherited_parent = _multiprocessing_parent() if forked_from else None
        self._launcher: tuple[str, int] | None = forked_from._launcher if forked_from else _launcher()

    @property
    def is_child(self) -> bool:
        return self.forked_from is not None or _is_spawned() or _multiprocessing_parent() is not None

    def rank_and_world_size(self) -> tuple[int, int] | tuple[None, None]:
        """The process group's, even after it is destroyed; until there is one, the launcher's."""
        rank, world_size = _number("RANK"), _number("WORLD_SIZE")
        return self.group or ((None, None) if rank is None or world_size is None else (rank, world_size))

    def record(self, probes: list[str]) -> schema.ProcessRecord:
        rank, world_size = self.rank_and_world_size()
        return {
            "process": self.id,
            "format": schema.FORMAT_VERSION,
            "host": socket.gethostname(),
            "pid": self.pid,
            "rank": rank,
            "world_size": world_size,
            "script": _script(),
            "torch": str(torch.__version__),
            "python": platform.python_version(),
            "parent": self._parent_id(),
            "forked": self.forked_from is not None,
            "job": _job_hash(),
            "launcher": self._launcher[0] if self._launcher else None,
            "launcher_pid": self._launcher[1] if self._launcher else None,
            "restart": _number("TORCHELASTIC_RESTART_COUNT") or 0,
            "wall_ns": time.time_ns(),
            "monotonic_ns": time.monotonic_ns(),
            "probes": probes,
        }

    def _parent_id(self) -> str | None:
        parent = _multiprocessing_parent()
        # A fork server's child belongs to the process that asked for it, not to the server.
        if self.forked_from and (parent is self._inherited_parent or parent.pid == self.forked_from.pid):
            return self.forked_from.id
        if parent is not None:
            return _process_id(parent.pid)
        return self.started_by if _is_spawned() else None


def _multiprocessing_parent() -> Any:
    module = sys.modules.get("multiprocessing.process")
    return module and module.parent_process()


def _is_spawned() -> bool:
    """Also true of a fork server, and of a child that still imports the main module and has no parent_process()."""
    return any(argument.startswith(_SPAWNED_BY) for argument in sys.orig_argv)


def _status(pid: int) -> list[str]:
    try:
        name, _, rest = Path(f"/proc/{pid}/stat").read_text(errors="replace").partition("(")[2].rpartition(")")
    except OSError:
        return []
    return [name, *rest.split()]


def _process_id(pid: int) -> str | None:
    """The same whichever process asks. The stack's address tells a process from what it was before exec()."""
    status = _status(pid)
    if len(status) <= _STACK:
        return None
    boot = ""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    # Some sandboxes give 0 as every start time.
    started = status[_START_TIME] != "0"
    return _digest(socket.gethostname(), boot, pid, status[_START_TIME], status[_STACK]) if started else None


def _launcher() -> tuple[str, int] | None:
    """Its id and pid. Only torchrun's agent: one Slurm step or shell can start many jobs."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return None
    pid = os.getppid()
    if (_is_spawned() or _multiprocessing_parent()) and (status := _status(pid)):
        pid = int(status[_PARENT])
    # `torchrun --no-python run.sh` puts a shell of its own above each rank.
    while (status := _status(pid)) and status[_NAME] in _SHELLS:
        pid = int(status[_PARENT])
    return _process_id(pid) or _digest(socket.gethostname(), pid), pid


def _job_hash() -> str | None:
    values = [os.environ.get(name, "none") for name in _JOB_VARIABLES]
    if set(values) != {"none"}:
        return _digest(*values)
    return _digest(os.environ.get("MASTER_ADDR"), os.environ["MASTER_PORT"]) if "MASTER_PORT" in os.environ else None


def _script() -> str | None:
    path = getattr(sys.modules.get("__main__"), "__file__", None) or (sys.argv[0] if sys.argv else "")
    script = Path(path)
    return (script.parent.name if script.name == "__main__.py" else script.name) or None


def _number(variable: str) -> int | None:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=8).hexdigest()
