"""Numbers the texts of marks, on the job's threads. The journal keeps a new text until the log has it."""

from collections import deque
from itertools import count, islice

from graphtrace import schema
from graphtrace.record.ring import MOST_WAITING
from graphtrace.schema.labels import CELL_BYTES, COUNTS_LABEL, LONGEST_BYTES, LONGEST_TEXT, pack_label

_CELLS = 2048
# A label that begins in the last cell runs on into spare ones. After those come the counts.
BYTES = _CELLS * CELL_BYTES + 2 * LONGEST_BYTES
REMEMBERED = 10_000
_NUMBERS = 1 << 32 - schema.KIND_BITS


class Labels:
    def __init__(self, cells: memoryview) -> None:
        self.cells = cells
        self._known: dict[str, int] = {}
        self._numbers = count()
        self._cell_tickets = count()
        self._new: deque[tuple[int, str]] = deque(maxlen=MOST_WAITING)
        self._newest_cell = self._taken_to_cell = 0

    @property
    def are_piling_up(self) -> bool:
        return self._newest_cell - self._taken_to_cell > _CELLS // 2

    def number_of(self, text: str) -> int:
        text = text[:LONGEST_TEXT]
        number = self._known.get(text)
        if number is None:
            number = next(self._numbers) % _NUMBERS
            packed = pack_label(number, text)
            # All in one step, so that the cells are next to each other.
            first, *_ = islice(self._cell_tickets, len(packed) // CELL_BYTES)
            self._newest_cell = first
            at = first % _CELLS * CELL_BYTES
            self.cells[at : at + len(packed)] = packed
            self._new.append((number, text))
            if len(self._known) >= REMEMBERED:
                self._known.clear()
            # Last, so that a call that is interrupted leaves no number without its text.
            self._known[text] = number
        return number

    def forget(self) -> None:
        """Each text is then logged again at its next use."""
        self._known.clear()

    def keep_counts(self, text: str) -> None:
        packed = pack_label(COUNTS_LABEL, text[:LONGEST_BYTES])
        if len(packed) <= LONGEST_BYTES:
            self.cells[-LONGEST_BYTES:][: len(packed)] = packed

    def take_new(self) -> list[tuple[int, str]]:
        self._taken_to_cell = self._newest_cell
        return [self._new.popleft() for _ in range(len(self._new))]
