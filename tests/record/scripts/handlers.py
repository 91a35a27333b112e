"""Jobs with signal handlers, as for preemption and timeouts. Each prints what it did."""

import faulthandler
import functools
import itertools
import os
import random
import signal
import threading
import time

import torch
from forks import MISHAPS, STUCK_S, main, mishap, square, squares, x

import graphtrace
from graphtrace.record import compat


@torch.compile
def cube(x):
    """Another function than the one that is interrupted, whose guards PyTorch evaluates under a lock."""
    return x @ x @ x


def evaluate(calls=5000):
    for _ in range(calls):
        cube(x)


def mark_and_run_until(is_over):
    calls = 0
    while not is_over():
        graphtrace.mark(f"request {random.random()}")
        square(x)
        calls += 1
    return calls


def checkpoint(after_saving):
    faulthandler.dump_traceback_later(STUCK_S, exit=True)
    squares(1)
    evaluate(1)
    calls, saved = 2, []

    def save(*_):
        time.sleep(1.1)
        after_saving()
        saved.append(True)

    signal.signal(signal.SIGALRM, save)
    for _ in range(6):
        saved.clear()
        signal.setitimer(signal.ITIMER_REAL, 0.01 + random.random() / 100)
        calls += mark_and_run_until(lambda: saved) + 5000
    print(calls)


def evaluate_in_a_thread():
    thread = threading.Thread(target=evaluate)
    thread.start()
    thread.join()


MISHAPS["sleeps_and_runs_graphs"] = lambda: checkpoint(evaluate)
MISHAPS["joins_a_thread"] = lambda: checkpoint(evaluate_in_a_thread)


class Alarm:
    def __call__(self, *_):
        raise TimeoutError


def restore_and_raise(*_):
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    raise OSError(28, "No space left on device")


def time_out(handler):
    squares(1)
    caught = 0
    for _ in range(100):
        signal.signal(signal.SIGALRM, handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.002 + random.random() / 100)
            for number in itertools.count():
                graphtrace.mark(f"item {number % 5000}")
                if number % 100 == 0 and signal.getitimer(signal.ITIMER_REAL)[0] == 0:
                    time.sleep(0.1)
                    break
        except OSError:
            caught += 1
    squares(1)
    print(caught)


MISHAPS["callable_object"] = lambda: time_out(Alarm())
MISHAPS["restores_itself"] = lambda: time_out(restore_and_raise)


@mishap
def marks():
    ticks = itertools.count()
    signal.signal(signal.SIGALRM, lambda *_: graphtrace.mark(f"tick {next(ticks)}"))
    squares(1)
    end = time.monotonic() + 2
    signal.setitimer(signal.ITIMER_REAL, 0.003, 0.003)
    calls = mark_and_run_until(lambda: time.monotonic() > end)
    signal.setitimer(signal.ITIMER_REAL, 0)
    print(calls + 1, next(ticks))


@mishap
def raises_while_the_recording_starts():
    def slowly(look):
        compat.rank_and_world_size = look
        os.kill(os.getpid(), signal.SIGALRM)
        time.sleep(0.3)
        return look()

    compat.rank_and_world_size = functools.partial(slowly, compat.rank_and_world_size)
    signal.signal(signal.SIGALRM, Alarm())
    try:
        graphtrace.mark("interrupted")
    except TimeoutError:
        print(1)
    squares(2)


@mishap
def waits_for_a_blocked_signal():
    graphtrace.mark("the recorder's thread has started")
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(0.3)
    print(int(signal.sigwait([signal.SIGTERM])))


if __name__ == "__main__":
    main()
