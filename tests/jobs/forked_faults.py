"""Runs the jobs of eager_faults.py and compile_faults.py. Their ranks are forks of this process, which saves importing
torch for each. Like torchrun, it ends the other ranks with SIGTERM once one has failed. Arguments choose jobs.

Under TORCH_TRACE, each job leaves NAME/ended, and NAME/killed: a copy from the last moment before any rank failed.
"""

import logging
import os
import resource
import runpy
import shutil
import signal
import socket
import sys
import time
from pathlib import Path

HOME = Path(os.environ["TORCH_TRACE"])
os.environ |= {"TORCH_TRACE": "ended", "TORCH_DEVICE_BACKEND_AUTOLOAD": "0"}  # each fork starts its own recorder

import torch  # noqa: E402
import torch.distributed.fsdp  # noqa: E402

import graphtrace  # noqa: E402

AT_ONCE = 4
LONGEST_S = 600
FAULTS = ("none", "loader", "save", "skip", "uneven", "metric")
JOBS = [
    [(2, "compile_faults.py", "fill_cache"), (2, "compile_faults.py", "hit_and_miss")],
    *([(2, "compile_faults.py", name)] for name in ("lone_recompile", "backward_gathers")),
    [(1, "compile_faults.py", "late_segfault")],
    *([(3, "eager_faults.py", f"{wrap}-{fault}")] for wrap in ("ddp", "fsdp") for fault in FAULTS),
    *([(3, "eager_faults.py", f"ddp-{fault}-aot_eager")] for fault in ("loader", "frozen", "dies")),
]


def warm_up():
    """The first compile in a process is the slow one. This one is not logged."""
    logger = logging.getLogger("torch.__trace")
    handlers, logger.handlers = logger.handlers, []
    folder, handlers[0].root_dir = handlers[0].root_dir, None
    torch.compile(lambda x: (x @ x).sin())(torch.eye(2))
    torch._dynamo.reset()
    torch._logging.structured.INTERN_TABLE.clear()
    logger.handlers, handlers[0].root_dir = handlers, folder


def start_rank(script, name, **env):
    if pid := os.fork():
        return pid
    os.chdir(HOME / name)
    os.dup2(os.open("stderr", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ |= {key: str(value) for key, value in env.items()}
    graphtrace.install()
    sys.argv = [script, *name.split("-")]
    runpy.run_path(str(Path(__file__).with_name(script)), run_name="__main__")
    sys.exit()


def launch(size, script, name):
    folder = HOME / name
    folder.mkdir(parents=True)
    (folder / "stderr").touch()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": probe.getsockname()[1], "WORLD_SIZE": size}
    alive = {start_rank(script, name, RANK=rank, **meeting) for rank in range(size)}
    deadline, has_failed = time.monotonic() + LONGEST_S, False
    while alive:
        time.sleep(0.5)
        shutil.rmtree(folder / "copy", ignore_errors=True)
        try:
            copy = shutil.copytree(folder / "ended", folder / "copy")
        except OSError:
            copy = None
        for pid, status in [os.waitpid(pid, os.WNOHANG) for pid in alive]:
            alive.discard(pid)
            # The peers of a rank that was killed get to notice that, however busy the machine.
            has_failed |= status not in (0, signal.SIGKILL)
        if copy and len(alive) == size and "Traceback" not in (folder / "stderr").read_text():
            shutil.rmtree(folder / "killed", ignore_errors=True)
            copy.rename(folder / "killed")
        for pid in alive if has_failed or time.monotonic() > deadline else ():
            os.kill(pid, signal.SIGTERM)


warm_up()
launchers = 0
for series in [each for each in JOBS if each[-1][-1] in sys.argv[1:]] or JOBS:
    if launchers == AT_ONCE:
        launchers -= bool(os.wait())
    launchers += 1
    if os.fork() == 0:
        for job in series:
            launch(*job)
        os._exit(0)
for _ in range(launchers):
    os.wait()
