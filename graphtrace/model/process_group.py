"""Ranks that communicate together."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ProcessGroup:
    name: str  # equal on all its members
    members: tuple[int, ...] | None  # global ranks, in the group's order; None if the group did not tell
    backend: str | None = None  # "gloo", "nccl", ...
    description: str | None = None  # "default_pg", "mesh_dp", ...
