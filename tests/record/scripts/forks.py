"""Runs small jobs, each in a fork and a folder of its own, so that torch is imported only once.

TORCH_TRACE is a relative path.
"""

import logging
import os
import resource
import signal
import sys
import time
from pathlib import Path

import torch
import torch._inductor.compile_fx

STUCK_S = 120
x = torch.eye(2)
inside = []
MISHAPS = {}


@torch.library.custom_op("mishaps::pause", mutates_args=())
def pause(x: torch.Tensor) -> torch.Tensor:
    inside.pop()()
    return x.clone()


pause.register_fake(torch.empty_like)


@torch.compile
def square(x):
    return x @ x


@torch.compile
def host(x):
    return pause(x)


def mishap(function):
    MISHAPS[function.__name__] = function
    return function


def squares(count):
    for _ in range(count):
        square(x)


def in_a_graph(action):
    inside.append(action)
    host(x)


def kill(number=signal.SIGKILL):
    os.kill(os.getpid(), number)
    time.sleep(600)


def handler():
    return logging.getLogger("torch.__trace").handlers[0]


def logged(text):
    return sum(path.read_text().count(text) for path in Path("trace").glob("*.log"))


def wait_for(text, count=1):
    deadline = time.monotonic() + STUCK_S
    while logged(text) < count:
        assert time.monotonic() < deadline, f"{text} was never logged"
        time.sleep(0.1)


def limit_files(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def run_in_fork(name, job):
    """Output goes through a pipe, which a limit on file sizes does not touch."""
    Path(name).mkdir()
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        os.chdir(name)
        os.dup2(writing, 1)
        os.dup2(writing, 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        job()
        sys.exit()
    os.close(writing)
    with open(reading, "rb") as output:
        Path(name, "output").write_bytes(output.read())
    Path(name, "status").write_text(str(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))


def warm_up(first_compile=lambda: torch.compile(lambda x: x @ x @ x)(x)):
    """The first compile in a process is the slow one. This one leaves nothing that a fork could inherit."""
    logger = logging.getLogger("torch.__trace")
    handlers, logger.handlers = logger.handlers, []
    folder, handlers[0].root_dir = handlers[0].root_dir, None
    first_compile()
    torch._dynamo.reset()
    torch._logging.structured.INTERN_TABLE.clear()
    logger.handlers, handlers[0].root_dir = handlers, folder


def main():
    warm_up()
    for name in sys.argv[1:] or MISHAPS:
        run_in_fork(name, MISHAPS[name])
