"""The recorder's own thread. Whatever can fail or block is done there, and never on a thread of the job.

A signal handler can run between any two calls of the main thread, and may raise, fork, sleep or run graphs. So code
on the job's threads holds no lock, which the handler could need, and catches no exception, which could be the
handler's. It hands work to this thread, where no handler runs, and at most waits a while for it.
"""

import os
import signal
import sys
import threading
import time

# Not threading.Thread: its start() takes locks, and waits for ever in a child that a handler forks meanwhile.
from _thread import LockType, allocate_lock, get_ident, start_new_thread
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from graphtrace.record import compat, faults
from graphtrace.record.collector import Postponement

PATIENCE_S = 10.0
_POLL_S = 0.05
# Long enough for a drain, and too short for a slow disk to hold the job up.
_MOMENT_S = 0.002
_POLL_FOR_THE_END_S = 0.0005
_POLLS_FOR_THE_END = 2000
# Not a round number, so that samples do not fall in step with a job's own timers.
TICK_S = 0.097


class Task(NamedTuple):
    work: Callable[[], object]
    on_error: Callable[[Exception], object]


class Worker:
    """Its thread lives only while there is a task, or while `each_tick` is set."""

    _is_asleep: bool

    def __init__(self) -> None:
        self._collections = Postponement()
        self._start_afresh()
        for entry in (Worker._start_afresh, Worker.call):
            compat.hide_from_dynamo(entry, callees=True)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._start_afresh)

    @property
    def is_current_thread(self) -> bool:
        return self._thread == get_ident()

    @property
    def is_stuck(self) -> bool:
        """Whether a task that someone gave up waiting for is still not done."""
        return self._overdue.locked()

    @property
    def next_tick_ns(self) -> int:
        return round(self._tick_at * 1e9)

    def call(self, task: Task, patience_s: float = PATIENCE_S) -> None:
        """Posts a task and waits for it. A disk that hangs costs the job one such wait, not one for each task."""
        tasks, done = self._tasks, self._post(task)
        if not self._is_worth_a_wait:
            return
        # Polls are counted, since a handler's sleep is no sign of a stuck worker. A fork child has other tasks.
        for _ in range(round(patience_s / _POLL_S)):
            if done.acquire(timeout=_POLL_S) or self._tasks is not tasks:
                return
        self._overdue = done

    def make_way_for(self, task: Task) -> None:
        """Posts a task and leaves the GIL to it for a moment, which costs the job less than to run on.

        PyTorch lets go of the GIL for an instant in every call. Each time, the job pays to wake a thread that waits for
        it, and that thread comes too late. This can repeat thousands of times, after each of the task's system calls.
        """
        done = self._post(task)
        if self._is_worth_a_wait:
            done.acquire(timeout=_MOMENT_S)

    def wait_until_gone(self) -> None:
        """For the thread to end, which it does once it has no task and no tick."""
        for _ in range(_POLLS_FOR_THE_END):
            if self.is_stuck or not (self._serving.locked() or os.path.exists(f"/proc/self/task/{self._native_id}")):
                return
            time.sleep(_POLL_FOR_THE_END_S)

    @property
    def _is_worth_a_wait(self) -> bool:
        return not (self.is_stuck or self.is_current_thread or sys.is_finalizing())

    def _post(self, task: Task) -> LockType:
        """The lock is released when the task is done."""
        done = allocate_lock()
        done.acquire()
        self._tasks.append((task, done))
        if self._is_asleep:
            self._is_asleep = False
            self._alarm.release()
        if not self._serving.locked() and not self._start_thread():
            self._serve(stay=False)
        return done

    def _start_afresh(self) -> None:
        self._native_id: int | None = None
        self.each_tick: Task | None = None
        self._collections.end()
        self._tasks: deque[tuple[Task, LockType]] = deque()
        self._is_asleep = False
        self._alarm: LockType = allocate_lock()
        self._alarm.acquire()
        self._serving: LockType = allocate_lock()  # only ever tried, never waited for
        self._overdue = allocate_lock()
        self._thread: int | None = None
        self._tick_at = time.monotonic() + TICK_S

    def _start_thread(self) -> bool:
        """None can start while Python shuts down, or past the system's limit."""
        if sys.is_finalizing():
            return False
        try:
            start_new_thread(self._run_thread, ())
        except RuntimeError as error:
            if faults.may_be_the_jobs(error):
                raise
            return False
        return True

    def _run_thread(self) -> None:
        # A job that blocks a signal to wait for it would otherwise be killed through this thread.
        if hasattr(signal, "pthread_sigmask"):
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        self._native_id = threading.get_native_id()
        self._serve(stay=True)
        # Logging has made the thread known there, and Python before 3.13 would list it for ever.
        vars(threading)["_active"].pop(get_ident(), None)

    def _serve(self, *, stay: bool) -> None:
        serving = self._serving
        # Looks again after leaving: whoever posted just before that has started no thread.
        while self._tasks and serving.acquire(blocking=False):
            try:
                self._thread = get_ident()
                while self._run_next(self.each_tick if stay else None):
                    pass
            finally:
                self._thread = None
                serving.release()

    def _run_next(self, each_tick: Task | None) -> bool:
        until_tick = self._tick_at - time.monotonic()
        if each_tick and until_tick <= 0:
            self._tick_at = time.monotonic() + TICK_S
            self._run(each_tick)
        elif self._tasks:
            task, done = self._tasks.popleft()
            self._run(task)
            # What a task holds, such as a graph, is freed by the caller's thread.
            del task
            done.release()
        elif each_tick:
            self._sleep(until_tick)
        else:
            return False
        return True

    def _sleep(self, seconds: float) -> None:
        """Until then, or until a task is posted. Unlike a queue's wait it makes no object, and so no collection."""
        self._is_asleep = True
        was_woken = not self._tasks and self._alarm.acquire(True, seconds)
        was_asleep, self._is_asleep = self._is_asleep, False
        if not (was_woken or was_asleep):
            self._alarm.acquire()

    def _run(self, task: Task) -> None:
        self._collections.begin()
        try:
            task.work()
        except Exception as error:
            task.on_error(error)
        finally:
            self._collections.end()
