"""Things that befall a job. Each runs in a fork, in a folder of its own, so that torch is imported only once.

TORCH_TRACE is a relative path.
"""

import atexit
import ctypes
import logging.config
import mmap
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

# Registered first, so it runs after graphtrace's exit handler.
late_work = []
atexit.register(lambda: [work() for work in late_work])

import torch  # noqa: E402
import torch._inductor.compile_fx  # noqa: E402

import graphtrace  # noqa: E402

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


def wait_for(text, count=1):
    while sum(path.read_text().count(text) for path in Path("trace").glob("*.log")) < count:
        time.sleep(0.1)


def die(how, calls):
    squares(calls)
    in_a_graph(how)


MISHAPS |= {
    "sigkill": lambda: die(kill, 70_000),
    "sigterm": lambda: die(lambda: kill(signal.SIGTERM), 1200),
    "segfault": lambda: die(lambda: ctypes.string_at(0), 3),
    "os_exit": lambda: die(lambda: os._exit(3), 3),
    "hang": lambda: die(lambda: (wait_for('"graph": "graph_1", "process"'), stay_alive(), kill()), 3),
    "exception": lambda: die(lambda: 1 / 0, 3),
}


def stay_alive():
    log = next(Path("trace").glob("*.log")).read_text()
    wait_for("graphtrace_alive", log.count("graphtrace_alive") + 1)


def kill_while_writing(text, after):
    """Dies halfway through a record, and leaves in a file how many calls had returned."""
    squares(1)
    Path("calls").write_bytes((1).to_bytes(8, sys.byteorder))
    calls = memoryview(mmap.mmap(os.open("calls", os.O_RDWR), 8)).cast("q")
    seen, emit = 0, handler().emit

    def emit_or_die(record):
        nonlocal seen
        line = handler().format(record)
        seen += text in line
        if seen > after:
            handler().stream.write(line[: len(line) // 2])
            handler().stream.flush()
            kill()
        emit(record)

    handler().emit = emit_or_die
    while True:
        square(x)
        calls[0] += 1


MISHAPS["kill_among_singles"] = lambda: kill_while_writing("inductor_graph_execution", 500)
MISHAPS["kill_in_a_batch"] = lambda: kill_while_writing('"widths"', 2)


@mishap
def overtaken():
    squares(1)
    in_a_graph(lambda: squares(20_000))
    kill()


@mishap
def threads():
    squares(1)
    sys.setswitchinterval(1e-5)
    workers = [threading.Thread(target=squares, args=(5000,)) for _ in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


@mishap
def alarm_in_a_drain():
    def on_alarm(*_):
        raise TimeoutError

    def emit_late(record):
        if threading.current_thread() is threading.main_thread() and "graphtrace_label" in record.metadata:
            handler().emit = emit
            signal.raise_signal(signal.SIGALRM)
        emit(record)

    squares(1)
    signal.signal(signal.SIGALRM, on_alarm)
    emit, handler().emit = handler().emit, emit_late
    try:
        graphtrace.mark("interrupted")
    except TimeoutError:
        print("timed out")
    squares(2)


@mishap
def exit_handler():
    squares(1)
    late_work.append(lambda: squares(2))


@mishap
def marks():
    graphtrace.mark("before any graph")
    for step in range(3):
        graphtrace.step()
        squares(2)
        graphtrace.mark(f"é\n<{step % 2}>")
    kill()


@mishap
def size_limit():
    os.environ["GRAPHTRACE_MAX_MB"] = "0.1"
    squares(20_000)


@mishap
def bad_size_limit():
    os.environ["GRAPHTRACE_MAX_MB"] = "lots"
    squares(3)


def limit_files(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@mishap
def disk_fills():
    squares(1)
    limit_files(handler().stream.tell())
    squares(5000)
    in_a_graph(lambda: None)


@mishap
def disk_is_freed():
    squares(1)
    limit_files(handler().stream.tell())
    in_a_graph(lambda: None)
    limit_files(resource.RLIM_INFINITY)
    squares(1)


@mishap
def no_room_for_the_journal():
    limit_files(10_000)
    graphtrace.mark("start")
    limit_files(resource.RLIM_INFINITY)
    squares(3)


@mishap
def cannot_map():
    def refuse(*args, **kwargs):
        raise OSError(19, "No such device")

    mmap.mmap = refuse
    squares(3)


@mishap
def unwritable_folder():
    Path("trace").write_text("a file is in the way, even of root")
    squares(3)


@mishap
def changed_internal():
    squares(1)
    graph_class = torch._inductor.output_code.CompiledFxGraph
    post_compile = graph_class.post_compile

    def with_other_flags(self, *args, **kwargs):
        flags, self.fx_kwargs = self.fx_kwargs, None
        post_compile(self, *args, **kwargs)
        self.fx_kwargs = flags

    graph_class.post_compile = with_other_flags
    in_a_graph(lambda: None)
    squares(2)


@mishap
def no_post_compile():
    graph_class = torch._inductor.output_code.CompiledFxGraph
    graph_class.post_compile = graph_class.post_compile.__wrapped__
    squares(2)


def reconfigure(**config):
    squares(2)
    logging.config.dictConfig({"version": 1, **config})
    squares(1)
    in_a_graph(lambda: None)


MISHAPS |= {
    "dict_config": reconfigure,
    "dict_config_keeping_loggers": lambda: reconfigure(disable_existing_loggers=False),
    "dict_config_of_torch": lambda: reconfigure(loggers={"torch": {"level": "ERROR"}}),
}


@mishap
def draft_export():
    class Branches(torch.nn.Module):
        def forward(self, count):
            return count + 1 if count.item() > 2 else count

    squares(2)
    tempfile.tempdir = os.getcwd()  # where it writes a log of its own
    assert len(torch.export.draft_export(Branches(), (torch.tensor(3),))._report.failures) == 1
    squares(1)


@mishap
def children():
    squares(1)
    for method, work in [("fork", (2,)), ("fork", (0,)), ("spawn", (3,))]:
        child = multiprocessing.get_context(method).Process(target=squares, args=work)
        child.start()
        child.join()
    squares(1)


@mishap
def fork_in_a_graph():
    pids = []
    squares(1)

    def fork():
        pids.append(os.fork())
        if pids[0]:
            os.waitpid(pids[0], 0)
            kill()

    in_a_graph(fork)
    squares(2)


@mishap
def dies_compiling():
    torch.compile(lambda x: x + 1, backend=lambda *_: kill())(x)


def run_in_fork(name):
    """Output goes through a pipe, which a limit on file sizes does not touch."""
    Path(name).mkdir()
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        os.chdir(name)
        os.dup2(writing, 1)
        os.dup2(writing, 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        MISHAPS[name]()
        sys.exit()
    os.close(writing)
    with open(reading, "rb") as output:
        Path(name, "output").write_bytes(output.read())
    Path(name, "status").write_text(str(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])))


def warm_up():
    """The first compile in a process is the slow one. This one leaves nothing that a fork could inherit."""
    logger = logging.getLogger("torch.__trace")
    handlers, logger.handlers = logger.handlers, []
    folder, handlers[0].root_dir = handlers[0].root_dir, None
    torch.compile(lambda x: x @ x @ x)(x)
    torch._dynamo.reset()
    torch._logging.structured.INTERN_TABLE.clear()
    logger.handlers, handlers[0].root_dir = handlers, folder


if __name__ == "__main__":
    warm_up()
    for name in sys.argv[1:] or MISHAPS:
        run_in_fork(name)
