"""What someone who follows a running job knows, and wants, beyond what its trace says."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from graphtrace.analyze import thresholds
from graphtrace.model import Rank


@dataclass(frozen=True)
class Watching:
    patience_ns: int | None = None  # how long a rank may stand still; None leaves it to the check
    running: frozenset[int] = frozenset()  # ranks that are taken to run, however late their files come
    left_out: Mapping[int, int] = field(default_factory=dict)  # by rank, the executions that it has not kept

    def index_in_the_run(self, rank: Rank, index: int) -> int:
        """As the whole trace will number it."""
        return index + self.left_out.get(rank.number, 0) if rank.gaps and index >= rank.gaps[0].index else index

    def in_place_of(self, usual_patience_ns: int) -> int:
        return self.patience_ns or max(usual_patience_ns, thresholds.WATCH_PATIENCE_NS)
