"""At a stall, which collectives of each group have completed. On a GPU nothing else tells how far the work got."""

import time

from graphtrace import schema
from graphtrace.record import compat, flight_recorder, threads
from graphtrace.record.probes.base import RecorderProbe
from graphtrace.record.probes.collectives import Collectives
from graphtrace.record.probes.stall import Stall
from graphtrace.record.recording import Recording

_LOOK_EVERY_NS = 1_000_000_000


class GroupStatus(RecorderProbe):
    name = "status"
    subject = "the status of process groups"

    def install(self) -> None:
        self._stall = Stall()
        self._looked_at = 0
        self._written: list[schema.GroupStatusRecord] = []
        self._is_a_fork = False

    def restart_in_child(self) -> None:
        """The groups that it may hold are its parent's, and no thread of its own keeps their counters."""
        self.install()
        self._is_a_fork = compat.is_distributed()

    def poll(self, recording: Recording) -> None:
        now = time.monotonic_ns()
        if self._stall.has_ended(recording, now):
            self._written, self._looked_at = [], 0
        is_due = self._stall.is_long(recording, now) and now - self._looked_at >= _LOOK_EVERY_NS
        if not (is_due and recording.log.started and compat.is_distributed()) or self._is_a_fork:
            return
        self._looked_at = now
        if not _may_change_the_tables(recording) and (statuses := flight_recorder.statuses()) != self._written:
            self._written = statuses
            recording.log.add(schema.STATUS, {"time_ns": now, "groups": statuses})
            recording.flush()


def _may_change_the_tables(recording: Recording) -> bool:
    """A group's first call does so too, once it has its connections."""
    running = threads.running_code()
    is_in_a_first_call = Collectives._enter.__code__ in running and 1 in recording.ring.counts().values()
    return is_in_a_first_call or any(code.co_name in flight_recorder.CHANGING_THE_TABLES for code in running)
