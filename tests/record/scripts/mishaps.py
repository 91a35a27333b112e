"""Kills, forks, and jobs that change what the recorder relies on."""

import atexit
import ctypes
import gc
import logging.config
import mmap
import multiprocessing
import os
import re
import signal
import sys
import tempfile
import threading
import time
import weakref
from pathlib import Path

# Registered first, so it runs after graphtrace's exit handler.
late_work = []
atexit.register(lambda: [work() for work in late_work])

import torch  # noqa: E402
from forks import MISHAPS, STUCK_S, in_a_graph, kill, logged, main, mishap, square, squares, wait_for, x  # noqa: E402

import graphtrace  # noqa: E402
from graphtrace.record import hooks, ring, worker  # noqa: E402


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
    wait_for("graphtrace_alive", logged("graphtrace_alive") + 1)


def kill_while_writing(text, after):
    """Dies halfway through a record, and leaves in a file how many calls had returned."""
    squares(1)
    Path("calls").write_bytes((1).to_bytes(8, sys.byteorder))
    calls = memoryview(mmap.mmap(os.open("calls", os.O_RDWR), 8)).cast("q")
    seen, write = 0, os.write

    def write_or_die(descriptor, data):
        nonlocal seen
        for found in re.finditer(text, data):
            seen += 1
            if seen > after:
                write(descriptor, data[: found.end()])
                kill()
        return write(descriptor, data)

    os.write = write_or_die
    while True:
        square(x)
        calls[0] += 1


MISHAPS["kill_among_singles"] = lambda: kill_while_writing(b"inductor_graph_execution", 500)
MISHAPS["kill_in_a_batch"] = lambda: kill_while_writing(b'"widths"', 2)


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
    for thread in workers:
        thread.start()
    for thread in workers:
        thread.join()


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
def no_thread_can_start():
    threading.stack_size(1 << 46)
    graphtrace.mark("start")
    squares(20_000)


@mishap
def deep_in_a_wait():
    """Each look at this stack makes more objects than the collector's threshold allows."""

    def descend(depth):
        return descend(depth - 1) if depth else time.sleep(3)

    squares(1)
    collecting = set()
    gc.set_threshold(100)
    gc.callbacks.append(lambda *_: collecting.add(threading.get_ident()))
    descend(500)
    gc.collect(0)
    print(collecting == {threading.get_ident()})


@mishap
def counts_on_variables_dying():
    """As DDPOptimizer does, which resets a flag in a local's __del__."""

    class Guard:
        pass

    def guarded(depth):
        guard = Guard()
        time.sleep(0) if depth == 0 else guarded(depth - 1)
        return weakref.ref(guard)

    squares(1)
    worker.TICK_S = 0.001
    sys.setswitchinterval(1e-5)
    outlived, end = 0, time.monotonic() + 1.4
    while time.monotonic() < end:
        outlived += guarded(100)() is not None
    print(outlived)


@mishap
def keeps_the_gil():
    """The worker never takes it by force here, and a tick outlasts any call that does not make way."""
    squares(1)
    lifecycle, polled = hooks.the_recorder().lifecycle, [0]
    recording = lifecycle.recording
    lifecycle.probes[0].poll = lambda _: (time.sleep(0.02), polled.append(time.monotonic_ns()))
    worker._MOMENT_S = STUCK_S
    sys.setswitchinterval(STUCK_S)
    while recording.ring.tick_ns == ring.NEVER:
        time.sleep(0.01)

    def span():
        with torch.profiler.record_function("span"):
            pass

    span()
    for event in (lambda: squares(1), span):
        due = hooks.the_worker().next_tick_ns
        while time.monotonic_ns() <= due:
            pass
        event()
        print(polled[-1] > due)
    for _ in range(ring.STRIDE + 1):
        graphtrace.step()
    print(recording.drained_to > ring.STRIDE)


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
def child_only_marks():
    squares(1)
    if os.fork() == 0:
        graphtrace.mark("from the child")
        os._exit(0)
    os.wait()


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


if __name__ == "__main__":
    main()
