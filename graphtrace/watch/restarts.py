"""Whether torchrun has started a run's ranks again, or still may."""

import socket
from collections.abc import Iterable

from graphtrace.read.live.folder import LiveRun
from graphtrace.read.live.process import LATEST_NEWS_NS
from graphtrace.read.runs.liveness import process_exists
from graphtrace.read.values import as_int, as_text


def restart_of(run: LiveRun) -> int:
    return max(as_int(each.record.get("restart")) or 0 for each in run.mains)


def was_replaced(run: LiveRun, runs: Iterable[LiveRun]) -> bool:
    """On another host, the restart is the first sign that its ranks are gone."""
    agents = _agents(run)
    return any(restart_of(other) > restart_of(run) and not agents.isdisjoint(_agents(other)) for other in runs)


def may_restart(run: LiveRun, now_ns: int) -> bool:
    """While torchrun's agent lives. Where that cannot be seen, for a while after a run that has not ended well."""
    if not _agents(run):
        return False
    is_recent = now_ns - max(each.heard_ns or 0 for each in run.mains) < LATEST_NEWS_NS
    here = (each.record for each in run.mains if each.record.get("host") == socket.gethostname() and not each.is_remote)
    if pids := {pid for record in here if (pid := as_int(record.get("launcher_pid")))}:
        # Long after, its pid may be another process's.
        return any(map(process_exists, pids)) and (is_recent or any(each.was_found for each in run.mains))
    return is_recent and not all(each.has_ended_well for each in run.mains)


def _agents(run: LiveRun) -> set[str]:
    return {agent for each in run.mains if (agent := as_text(each.record.get("launcher")))}
