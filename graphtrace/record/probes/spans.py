"""Optimizer steps, loader fetches and whatever else is labelled with `record_function`."""

import functools
import os
import re
import sys
from types import FrameType
from typing import Any

import torch

from graphtrace import schema
from graphtrace.record import compat, patches, places
from graphtrace.record.probes.base import RecorderProbe
from graphtrace.record.recording import Recording
from graphtrace.record.ring import Entry
from graphtrace.record.sites import BARE, IN_FULL, Site

_LONGEST_NAME = 200
_NUMBER = re.compile(r"(?<![A-Za-z\d])\d+(?![A-Za-z\d])")
_MOST_OPTIMIZERS = 100


class Spans(RecorderProbe):
    name = "spans"
    subject = "optimizer steps, loader fetches and other spans"

    def install(self) -> None:
        self._optimizers: dict[int, int] = {}  # from id() to a number that is equal on all ranks
        self._patch_record_function(torch.autograd.profiler.record_function)
        compat.intercept("aten", {compat.SCALER_UPDATE: self._after_scaler_update})

    def _patch_record_function(self, record_function: Any) -> None:
        enter, leave = record_function.__enter__, record_function.__exit__
        begin, end = self._begin, self._recorder.end
        is_compiling = compat.is_dynamo_compiling

        @functools.wraps(enter)
        def __enter__(self: Any) -> Any:
            result = enter(self)
            if not is_compiling():
                # A chain, since one object can be entered again before it is left, as a decorator is.
                self._graphtrace_open = begin(self.name), getattr(self, "_graphtrace_open", None)
            return result

        @functools.wraps(leave)
        def __exit__(self: Any, exc_type: Any, exc_value: Any, traceback: Any) -> Any:
            if not is_compiling() and getattr(self, "_graphtrace_open", None):
                entry, self._graphtrace_open = self._graphtrace_open
                if entry:
                    end(entry, exc_type is not None)
            return leave(self, exc_type, exc_value, traceback)

        for wrapper in (__enter__, __exit__):
            compat.hide_from_dynamo(wrapper, callees=False)
        for helper in (Spans._begin, Spans._after_scaler_update):
            compat.hide_from_dynamo(helper, callees=True)
        patches.replace(record_function, "__exit__", compat.scriptable(__exit__))
        patches.replace(record_function, "__enter__", compat.scriptable(__enter__))

    def _begin(self, name: str) -> Entry | None:
        recording = self._recorder.lifecycle.recording
        site = recording.sites.known.get(name) if recording else None
        if site is None:
            # The caller of __enter__.
            recording, site = self._site_of(name, sys._getframe(1).f_back)
        return recording.ring.begin(site.tag, site.series) if recording and site else None

    def _site_of(self, name: str, caller: FrameType | None) -> tuple[Recording | None, Site | None]:
        kind = compat.kind_of_span(name)
        # A loader's workers label their work too, and would each leave a log.
        may_start = torch.utils.data.get_worker_info() is None
        recording = self._recorder.started_recording(start=may_start) if self.is_on and kind else None
        if recording is None or kind is None:
            return None, None
        if kind == "span":
            return recording, self._labelled(recording, name, caller)
        self._recorder.notice_ends()
        frame = places.users_frame(caller) if recording.sites.detail_for(kind) != BARE else None
        series = self._optimizer_series(caller) if kind == "optimizer" else _loader_series(frame)
        key = name, series, places.line_of(frame)
        site = recording.sites.known.get(key) or self._recorder.add_site(
            recording, key, {"kind": kind, "name": name, "series": series, **places.place_of(frame, caller)}
        )
        return recording, site

    def _labelled(self, recording: Recording, name: str, caller: FrameType | None) -> Site:
        """Known by its name alone, which is quickest. So its place is that of its first use."""
        detail = recording.sites.detail_for("span")
        if len(name) > _LONGEST_NAME:
            name = name[:_LONGEST_NAME] + "..."
        if detail != IN_FULL and name not in recording.sites.known:
            name = "(other spans)" if detail == BARE else _NUMBER.sub("#", name)
        place = places.place_of(places.users_frame(caller), caller)
        return recording.sites.known.get(name) or self._recorder.add_site(
            recording, name, {"kind": "span", "name": name, **place}
        )

    def _optimizer_series(self, caller: FrameType | None) -> str:
        optimizer = id(caller.f_locals.get("self")) if caller else 0
        if len(self._optimizers) < _MOST_OPTIMIZERS:
            self._optimizers.setdefault(optimizer, len(self._optimizers))
        number = self._optimizers.get(optimizer)
        return schema.SHARED_OPTIMIZER_SERIES if number is None else f"{schema.OPTIMIZER_SERIES} {number}"

    def _after_scaler_update(self, _name: str, arguments: tuple[Any, ...], _keywords: Any, run: Any) -> Any:
        """A gradient scaler does this once a step, also when it has skipped the optimizer."""
        result = run()
        is_real = type(arguments[0]) is torch.Tensor
        if self.is_on and is_real and (recording := self._recorder.started_recording()):
            frame = places.users_frame(sys._getframe())
            key = schema.SCALER_SERIES, places.line_of(frame)
            facts = {"kind": "span", "name": "GradScaler.update", "series": schema.SCALER_SERIES}
            site = recording.sites.known.get(key) or self._recorder.add_site(
                recording, key, {**facts, **places.place_of(frame, sys._getframe())}
            )
            self._recorder.end(recording.ring.begin(site.tag, site.series), False)
        return result


def _loader_series(users: FrameType | None) -> str:
    """Loaders are made anew for each epoch, so they are told apart by the line that fetches from them."""
    filename, line = places.line_of(users) or ("", 0)
    return f"{schema.LOADER_SERIES} {os.path.basename(filename)}:{line}"
