"""Long pauses of the garbage collector."""

import gc
import threading
import time
from collections import deque
from functools import partial
from itertools import repeat, starmap

from graphtrace.record import patches
from graphtrace.record.probes.base import RecorderProbe
from graphtrace.record.recording import Recording

SHORTEST_PAUSE_NS = 10_000_000
_MOST_STAMPS = 20_000


class GcPauses(RecorderProbe):
    name = "gc"
    subject = "pauses of the garbage collector"

    def install(self) -> None:
        self._stamps: deque[tuple[int, int | None]] = deque(maxlen=_MOST_STAMPS)
        self._started: int | None = None

        def stamp(threads: "repeat[None] | starmap[int]") -> property:
            stamps = zip(starmap(time.monotonic_ns, repeat(())), threads, strict=False)
            return property(partial(next, map(self._stamps.append, stamps)))

        # Made of built-ins alone. In a Python callback the handler of a signal that came during the pause would run,
        # and the collector drops what a callback raises. It calls this as getattr(phases, "start", info).
        phases = {"start": stamp(repeat(None)), "stop": stamp(starmap(threading.get_native_id, repeat(())))}
        callback = partial(getattr, type("Phases", (), phases)())
        gc.callbacks.append(callback)
        patches.on_undo(lambda: gc.callbacks.remove(callback) if callback in gc.callbacks else None)

    def poll(self, recording: Recording) -> None:
        for _ in range(len(self._stamps)):
            now, thread = self._stamps.popleft()
            if thread is not None and self._started is not None and now - self._started >= SHORTEST_PAUSE_NS:
                site = recording.sites.known.get(GcPauses) or self._recorder.add_site(
                    recording, GcPauses, {"kind": "gc", "name": "gc"}
                )
                if self._started >= recording.log.process["monotonic_ns"]:
                    recording.ring.append_past(site.tag, thread, self._started, now)
            self._started = now if thread is None else None

    def restart_in_child(self) -> None:
        self._stamps.clear()
        self._started = None
