"""Follows the job in a folder, through restarts, to its end."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress

from graphtrace.analyze import thresholds
from graphtrace.analyze.watching import Watching
from graphtrace.model import Problem, Trace, TraceError
from graphtrace.read.live.folder import LiveFolder, LiveRun
from graphtrace.read.load import load_trace
from graphtrace.watch.checker import Checker, Refresh
from graphtrace.watch.restarts import may_restart, restart_of, was_replaced
from graphtrace.watch.schedule import Schedule, Work


class Follower:
    """`now_ns` is the wall clock."""

    def __init__(self, path: str, patience_ns: int | None = None, *, mask_secrets: bool = True) -> None:
        self._folder, self._patience_ns = LiveFolder(path), patience_ns
        self._checker, self._schedule = Checker(mask_secrets), Schedule(patience_ns)
        self._run: LiveRun | None = None
        self._over: LiveRun | None = None  # the last one, while its launcher may start another

    def refresh(self, now_ns: int) -> Refresh:
        self._folder.read(now_ns)
        if run := self._choose_run(now_ns):
            self._follow(run, now_ns)
        elif self._folder.holds_only_packed_logs():
            self._checker.check(load_trace(self._folder.path), None)
            self._checker.set_state("ended")
        elif self._over:
            self._checker.set_state("waiting" if may_restart(self._over, now_ns) else "ended")
        self._checker.warn_of(self._folder.problems.all())
        return self._checker.take_refresh()

    def _follow(self, run: LiveRun, now_ns: int) -> None:
        running = run.running(now_ns)
        if not any(running) or was_replaced(run, self._folder.runs):
            self._end_run(run, now_ns)
            return
        still_ns = [each.still_ns(now_ns) for each in compress(run.mains, running)]
        with self._schedule.next_work(now_ns, running, still_ns) as work, self._going_on_after_a_fault():
            if work is Work.PACE:
                stood = zip(compress(run.ranks, running), still_ns, strict=True)
                moving = {number for number, ns in stood if ns < thresholds.HANG_LEAST_NS}
                self._checker.take_pace(self._folder.trace(run, now_ns, first_rank_only=True), moving)
            elif work:
                self._folder.read_for_the_checks(run)
                watching = Watching(self._patience_ns, frozenset(compress(run.ranks, running)), run.left_out())
                self._checker.check(self._folder.trace(run, now_ns), watching, only_its_end=work is Work.JOB_END)

    @contextmanager
    def _going_on_after_a_fault(self) -> Iterator[None]:
        """As when a log is removed between reading it and using its dumps. The next look may do better."""
        try:
            yield
        except Exception as error:
            why = str(error) if isinstance(error, TraceError) else repr(error)
            self._checker.warn_of([Problem("not-checked", f"the job could not be checked just now: {why}")])

    def _choose_run(self, now_ns: int) -> LiveRun | None:
        """The one that it has been following; else the latest that runs; else the latest."""
        runs, followed = self._folder.runs, set(self._run.processes if self._run else ())
        if same := [run for run in runs if not followed.isdisjoint(run.processes)]:
            self._run = max(same, key=lambda run: (len(followed.intersection(run.processes)), len(run.ranks)))
            return self._run
        self._over = self._run or self._over
        running = [run for run in runs if any(run.running(now_ns))]
        self._run = chosen = next(iter(running[-1:] or runs[-1:]), None)
        self._folder.forget([run for run in runs if run is not chosen and run not in running])
        if chosen:
            self._checker.begin_run(restart_of(chosen))
        return chosen

    def _end_run(self, run: LiveRun, now_ns: int) -> None:
        with self._going_on_after_a_fault():
            self._folder.read_for_the_checks(run)
            self._checker.check(self._last_trace(run, now_ns), None)
        self._folder.forget([run])
        self._run, self._over = None, run
        others = self._folder.runs
        goes_on = any(any(other.running(now_ns)) for other in others) or was_replaced(run, others)
        self._checker.set_state("waiting" if goes_on or may_restart(run, now_ns) else "ended")

    def _last_trace(self, run: LiveRun, now_ns: int) -> Trace:
        """Unless a restart is waiting to be followed, all of it is read, so that the last word is that of `check`."""
        trace = self._folder.trace(run, now_ns, is_over=True)
        is_cut = any(window.is_cut for process in run.processes for window in process.windows)
        if is_cut and not was_replaced(run, self._folder.runs):
            files = (file for rank in trace.ranks.values() for process in rank.processes for file in process.files)
            trace = load_trace(list(filter(os.path.exists, files)))
        trace.read_at_ns = None  # no rank is taken to run
        return trace
