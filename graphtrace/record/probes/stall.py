"""For how long the job has begun no event."""

from graphtrace.record.recording import Recording

_STALL_NS = 1_500_000_000
_STALL_PAST_THE_SIZE_LIMIT_NS = 20 * _STALL_NS


class Stall:
    """Kept up by a probe's polls."""

    def __init__(self) -> None:
        self.since = 0
        self._progress: tuple[int, int] | None = None

    def has_ended(self, recording: Recording, now: int) -> bool:
        """A new log counts as progress, so that it gets the records of a stall anew."""
        before, self._progress = self._progress, (recording.ring.begun_by_the_job(), recording.logs_replaced)
        if before != self._progress:
            self.since = now
        return before != self._progress

    def is_long(self, recording: Recording, now: int) -> bool:
        return now - self.since >= (_STALL_PAST_THE_SIZE_LIMIT_NS if recording.is_full else _STALL_NS)
