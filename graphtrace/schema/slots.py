"""Decodes the journal's slots, for the recorder's drain and for the reader."""

import numpy as np
from numpy.typing import NDArray

from graphtrace import schema

SLOT_TYPE = np.dtype(schema.JOURNAL_SLOT_FIELDS)
# One row for each of schema.COLUMNS.
Columns = NDArray[np.int64]


def to_columns(slots: NDArray[np.void]) -> Columns:
    end, start, tag = slots["end"], slots["start"], slots["tag"]
    columns = np.empty((len(schema.COLUMNS), len(slots)), "<i8")
    columns[schema.SEQ] = slots["ticket"] - 1
    columns[schema.KIND] = tag & (1 << schema.KIND_BITS) - 1
    columns[schema.NUMBER] = tag >> schema.KIND_BITS
    columns[schema.THREAD] = slots["thread"]
    columns[schema.START] = start
    columns[schema.DURATION] = np.where(end == 0, -1, np.abs(end) - start)
    columns[schema.OUTCOME] = np.where(end > 0, schema.RETURNED, np.where(end < 0, schema.RAISED, schema.OPEN))
    return columns
