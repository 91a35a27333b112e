"""What someone who follows a running job knows, and wants, beyond what its trace says."""

from dataclasses import dataclass

from graphtrace.analyze import thresholds


@dataclass(frozen=True)
class Watching:
    patience_ns: int | None = None  # how long a rank may stand still; None leaves it to the check
    running: frozenset[int] = frozenset()  # ranks that are taken to run, however late their files come

    def in_place_of(self, usual_patience_ns: int) -> int:
        return self.patience_ns or max(usual_patience_ns, thresholds.WATCH_PATIENCE_NS)
