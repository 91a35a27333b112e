"""Ranks that communicate together."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ProcessGroup:
    name: str  # equal on all its members
    members: tuple[int, ...] | None  # global ranks, in the group's order; None if the group did not tell
    backend: str | None = None  # "gloo", "nccl", ...
    description: str | None = None  # "default_pg", "mesh_dp", ...


@dataclass(frozen=True, slots=True)
class GroupStatus:
    """How far a rank's collectives in one group had got at a stall, by the backend's own count."""

    time_ns: int
    group: str
    devices: tuple[str, ...]  # the types of device that the backend serves
    enqueued: int
    started: int | None  # None where the backend does not tell
    completed: int
