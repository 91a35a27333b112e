"""Bounds on input, far above real logs. docs/inputs.md lists them."""

MIB = 1 << 20

LINE_BYTES = 64 * MIB
RECORD_BYTES = 512 * MIB
EVENT_BYTES = 4 * MIB  # of a profile
JSON_DEPTH = 1024  # orjson's own limit
NESTING = 6  # layers of compression and archives
ARCHIVE_MEMBERS = 100_000
# A file may expand to the larger of these two.
EXPANDED_BYTES = 256 * MIB
EXPANSION_RATIO = 500
# What must be in memory whole: a journal, or a zip inside another archive.
BUFFERED_BYTES = 512 * MIB
RANK = 1_000_000


class LimitExceeded(Exception):
    """The rest of the file is not read."""
