"""Trace folders that fill up, hang, vanish or cannot be used."""

import mmap
import os
import resource
import shutil
import threading
import time
from pathlib import Path

import torch
from forks import STUCK_S, handler, in_a_graph, kill, limit_files, main, mishap, squares, wait_for, x

import graphtrace
from graphtrace.record import worker


@mishap
def size_limit():
    os.environ["GRAPHTRACE_MAX_MB"] = "0.1"
    squares(20_000)


def train(steps):
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    optimizer = torch.optim.SGD([x])
    for step in range(steps):
        squares(1)
        torch.distributed.barrier()
        optimizer.step()
        yield step


@mishap
def size_limit_then_a_kill():
    os.environ["GRAPHTRACE_MAX_MB"] = "0.1"
    list(train(7000))
    kill()


@mishap
def folder_is_removed_in_training():
    for step in train(7000):
        if step == 6500:
            shutil.rmtree("trace")


@mishap
def bad_size_limit():
    os.environ["GRAPHTRACE_MAX_MB"] = "lots"
    squares(3)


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
def disk_is_full_for_a_while():
    """The limit cuts a record in two, and more runs meanwhile than the journal holds."""
    squares(1)
    limit_files(handler().stream.tell() + 1000)
    for part in range(4):
        graphtrace.mark(f"part {part}")
        squares(10_000)
        time.sleep(0.6)
    limit_files(resource.RLIM_INFINITY)
    squares(1)


@mishap
def disk_hangs():
    squares(1)
    back, write = threading.Event(), os.write
    os.write = lambda *arguments: back.wait() and write(*arguments)
    for part in range(40):
        graphtrace.mark(f"part {part}")
        squares(1000)
    back.set()
    wait_for("part 39")


def remove_folder_after(calls):
    graphtrace.mark("again")
    squares(calls)
    wait_for('"seq": 1,')
    shutil.rmtree("trace")
    graphtrace.mark("again")
    squares(5)


@mishap
def folder_is_removed():
    remove_folder_after(20_000)
    in_a_graph(lambda: None)


@mishap
def folder_is_removed_before_a_kill():
    remove_folder_after(3)
    wait_for("log-removed")
    squares(2)
    graphtrace.mark("last words")
    in_a_graph(kill)


@mishap
def folder_is_cleared_away_at_the_end():
    squares(3)
    worker.TICK_S = STUCK_S  # or a second look could find the log gone while the job still runs
    time.sleep(1.5)
    shutil.rmtree("trace")


@mishap
def folder_is_moved():
    squares(3)
    os.rename("trace", "moved")
    in_a_graph(lambda: None)
    os.rename("moved", "trace")


@mishap
def log_is_emptied():
    squares(3)
    wait_for('"seq": 2,')
    os.truncate(*Path("trace").glob("*.log"), 0)
    wait_for("log-removed")
    squares(2)


@mishap
def descriptors_are_closed():
    """As a daemon does, whose own files then get the numbers."""
    squares(3)
    wait_for('"seq": 2,')
    with open("own", "w") as own:
        for number in range(3, 100):
            if number != own.fileno():
                os.dup2(own.fileno(), number)
        squares(2)
        wait_for('"seq": 4,')


if __name__ == "__main__":
    main()
