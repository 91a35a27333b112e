"""Record stamps have no year and no zone. Times inside the records supply both."""

import time
from calendar import timegm
from functools import lru_cache
from typing import NamedTuple

_SECOND = 10**9
_ZONE_STEP = 900 * _SECOND
_WIDEST_ZONE = 15 * 3600 * _SECOND
_HOUR_PREFIX = len("1225 04")


class _Anchor(NamedTuple):
    stamp_ns: int  # a stamp, read as UTC
    offset_ns: int  # that, less the true time


class Clock:
    def __init__(self) -> None:
        self._by_hour: dict[bytes, _Anchor] = {}  # so that daylight saving can change during a run
        self._loose: _Anchor | None = None

    def knows(self, stamp: bytes) -> bool:
        return stamp[:_HOUR_PREFIX] in self._by_hour

    def anchor(self, stamp: bytes, epoch_ns: int | None) -> None:
        """`epoch_ns` is when the record was written."""
        if not self.knows(stamp) and (anchor := _anchor(stamp, epoch_ns)):
            self._by_hour[stamp[:_HOUR_PREFIX]] = anchor

    def anchor_loosely(self, stamp: bytes, epoch_ns: int | None) -> None:
        """`epoch_ns` is some while before the record, so it counts only if nothing better comes."""
        self._loose = self._loose or _anchor(stamp, epoch_ns)

    def time_ns(self, stamp: bytes) -> int | None:
        anchor = self._by_hour.get(stamp[:_HOUR_PREFIX]) or next(iter(self._by_hour.values()), self._loose)
        if anchor is None:
            # With nothing to go by: the last time that this date came round, taken as UTC.
            if (guess := _as_utc(stamp, time.time_ns() - 180 * 86400 * _SECOND)) is None:
                return None
            anchor = self._loose = _Anchor(guess, 0)
        stamp_ns = _as_utc(stamp, anchor.stamp_ns)
        return None if stamp_ns is None else stamp_ns - anchor.offset_ns

    def stamp_at(self, epoch_ns: int) -> bytes | None:
        """The stamp of a record written then, in the zone of the first anchor."""
        if (anchor := next(iter(self._by_hour.values()), None)) is None:
            return None
        seconds, rest_ns = divmod(epoch_ns + anchor.offset_ns, _SECOND)
        return f"{time.strftime('%m%d %H:%M:%S', time.gmtime(seconds))}.{rest_ns // 10**6:03}000".encode()


def _anchor(stamp: bytes, epoch_ns: int | None) -> _Anchor | None:
    if not epoch_ns or (stamp_ns := _as_utc(stamp, epoch_ns)) is None:
        return None
    offset = stamp_ns - epoch_ns
    return _Anchor(stamp_ns, round(offset / _ZONE_STEP) * _ZONE_STEP if abs(offset) < _WIDEST_ZONE else offset)


def _as_utc(stamp: bytes, near_ns: int) -> int | None:
    """In the year that puts it closest to `near_ns`."""
    day = _day_start(stamp[:4], max(near_ns, 0) // (86400 * _SECOND))
    if day is None:
        return None
    seconds = day + int(stamp[5:7]) * 3600 + int(stamp[8:10]) * 60 + int(stamp[11:13])
    return seconds * _SECOND + int(stamp[14:].ljust(9, b"0"))


@lru_cache(256)
def _day_start(month_and_day: bytes, near_day: int) -> int | None:
    month, day = divmod(int(month_and_day), 100)
    if not 1 <= month <= 12:
        return None
    near = time.gmtime(near_day * 86400)
    months_on = month - near.tm_mon + (day - near.tm_mday) / 31
    return timegm((near.tm_year + (months_on < -6) - (months_on > 6), month, day, 0, 0, 0))
