"""Collectives, sends and receives, from any caller: a kernel of ours stands before each of c10d's own."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ClassVar

import torch

from graphtrace import schema
from graphtrace.record import c10d, compat, patches, places
from graphtrace.record.probes.base import RecorderProbe
from graphtrace.record.recording import Recording
from graphtrace.record.sites import BARE, IN_FULL, Site
from graphtrace.record.works import Works


class Collectives(RecorderProbe):
    name = "collectives"
    subject = "collectives"
    _inherited: ClassVar[list[Works]] = []

    def install(self) -> None:
        if not torch.distributed.is_available():
            return
        self._works = Works(self._recorder.end)
        self._ops = c10d.ops()
        self._patch_wait(torch.distributed.Work)
        for entry in (Collectives._enter, Collectives._wait_for_tensors, Collectives._end_work):
            compat.hide_from_dynamo(entry, callees=True)
        self.register_kernels()
        patches.replace(self._recorder, "notice_ends", lambda: self._works.end_oldest_completed())
        patches.on_undo(self._let_go_of_works)

    def _let_go_of_works(self) -> None:
        self._works = Works(self._recorder.end)

    def register_kernels(self) -> None:
        self.libraries = [
            compat.intercept("c10d", dict.fromkeys(self._ops, self._enter)),
            compat.intercept(c10d.FUNCTIONAL, dict.fromkeys(c10d.waits(), self._wait_for_tensors)),
        ]

    def poll(self, recording: Recording) -> None:
        if torch.distributed.is_available():
            self._works.end_all_completed()

    def restart_in_child(self) -> None:
        if torch.distributed.is_available():
            # Freeing the parent's works here could close its connections.
            self._inherited.append(self._works)
            self._works = Works(self._recorder.end)

    def _enter(self, name: str, arguments: tuple[Any, ...], keywords: dict[str, Any], run: Callable[[], Any]) -> Any:
        op = self._ops[name]
        call = self._read(op.read, arguments)
        recording = self._recorder.started_recording() if call and call.device != "meta" else None
        if call is None or recording is None:
            return run()
        self._works.end_oldest_completed()
        site = self._site_of(recording, call)
        entry, is_handed_over, has_raised = recording.ring.begin(site.tag, site.series), False, True
        try:
            result = run()
            has_raised = False
            # On a device the work has only been launched, and asking after it would call into the device's runtime.
            if call.device == "cpu" and (work := self._read(c10d.gloo_work, (call, result))):
                self._works.add(work, entry, call.op, c10d.outputs(arguments))
                is_handed_over = True
            return result
        finally:
            if not is_handed_over:
                self._recorder.end(entry, has_raised)

    def _read(self, reader: Callable[[Any], Any], values: Any) -> Any:
        """Only this depends on how c10d passes its arguments and results."""
        if not self.is_on:
            return None
        try:
            return reader(values)
        except Exception:
            if self.is_own_fault(functools.partial(reader, values)):
                return None
            raise

    def _site_of(self, recording: Recording, call: c10d.Call) -> Site:
        sites, frame = recording.sites, places.users_frame(sys._getframe())
        facts = call.op, call.group_name, call.device, call.root, call.tag, call.reduction, call.dtype, call.tensors
        shape, line = call.shape, places.line_of(frame)
        if site := sites.known.get((facts, shape, line)):
            return site
        if (detail := sites.detail_for("collective")) != IN_FULL:
            shape, line, frame = (None, None, None) if detail == BARE else (None, line, frame)
            if site := sites.known.get((facts, shape, line)):
                return site
        description = {
            "kind": "collective",
            "name": call.op,
            "series": schema.collective_series(call.op, call.group_name, call.root, call.tag),
            **places.place_of(frame, sys._getframe()),
            "collective": {**call.facts(), "shape": shape},
        }
        self._recorder.wait_for(functools.partial(self.attempt, functools.partial(_add_group, recording, call)))
        return self._recorder.add_site(recording, (facts, shape, line), description)

    def _patch_wait(self, work_class: Any) -> None:
        original, end_work = work_class.wait, self._end_work

        # By this name and its first argument, pybind11 tells it from a Python subclass's own method.
        @functools.wraps(original)
        def wait(self: Any, *args: Any, **kwargs: Any) -> Any:
            has_raised = True
            try:
                result = original(self, *args, **kwargs)
                has_raised = False
                return result
            finally:
                end_work(self, has_raised)

        compat.hide_from_dynamo(wait, callees=False)
        # In pybind11's own kind of method, so that Dynamo breaks the graph at the user's line, and not in here.
        patches.replace(work_class, "wait", type(vars(work_class)["wait"])(wait))

    def _end_work(self, work: Any, has_raised: bool) -> None:
        self._works.end(work, has_raised)

    def _wait_for_tensors(self, _name: str, arguments: tuple[Any, ...], _keywords: Any, run: Callable[[], Any]) -> Any:
        """Compiled graphs and DTensor wait in C++, past `Work.wait`."""
        has_raised = True
        try:
            result = run()
            has_raised = False
            return result
        finally:
            if self._works:
                self._works.end_by_outputs(c10d.outputs(arguments), has_raised)


def _add_group(recording: Recording, call: c10d.Call) -> None:
    recording.add_group(c10d.group_record(call.group))
