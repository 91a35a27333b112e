"""Flight Recorder's status: three counters for each backend of a process group, which the backend's own threads keep.

Reading them asks no device. Its list of collectives would, and is never read.
"""

import pickle
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from graphtrace import schema
from graphtrace.record import c10d

# PyTorch reads its tables for us without a lock, and these functions change them.
CHANGING_THE_TABLES = frozenset({"_new_process_group_helper", "split_group", "shrink_group", "destroy_process_group"})

_Status = dict[str, int]


class _Backend(NamedTuple):
    group: str
    devices: list[str]
    backend: Any


def statuses() -> list[schema.GroupStatusRecord]:
    backends = list(_backends())
    gloo, nccl = ([each for each in backends if each.backend.name() == name] for name in ("gloo", "nccl"))
    found = _of_gloo(gloo, _by_id("_dump_fr_trace")) if gloo else []
    # On ROCm the same call also asks the communicators, which can block.
    if nccl and not torch.version.hip:
        told = _by_id("_dump_nccl_trace")
        found += [(each, told[uid]) for each in nccl if (uid := getattr(each.backend, "uid", None)) in told]
    return [
        {
            "group": each.group,
            "devices": each.devices,
            "enqueued": status["last_enqueued_collective"],
            "started": status["last_started_collective"],
            "completed": status["last_completed_collective"],
        }
        for each, status in found
    ]


def _backends() -> Iterator[_Backend]:
    """In the order of their making."""
    for group in list(torch.distributed.distributed_c10d._world.pg_map):
        by_name: dict[str, _Backend] = {}
        # A group that is written in Python has none.
        for device in getattr(group, "_device_types", ()):
            backend = group._get_backend(device)
            by_name.setdefault(backend.name(), _Backend(c10d.name_of(group), [], backend)).devices.append(device.type)
        yield from by_name.values()


def _by_id(dump: str) -> dict[Any, _Status]:
    """Empty where Flight Recorder is off, or this PyTorch has none for that backend."""
    function = getattr(torch._C._distributed_c10d, dump, None)
    told = pickle.loads(function(False, False, False)).get("pg_status", {}) if function else {}
    return {int(key): status for key, status in told.items()}


def _of_gloo(backends: list[_Backend], told: dict[int, _Status]) -> list[tuple[_Backend, _Status]]:
    """Gloo numbers its backends as they are made, and does not tell a backend's number.

    Destroyed groups shift the later numbers. So a status counts only if the backend's own count bears it out.
    """
    counts = [each.backend._get_sequence_number_for_group() for each in backends]
    # In torch 2.16 gloo's status counts from 0.
    from_zero = {key: {name: n + (n >= 0) for name, n in status.items()} for key, status in told.items()}
    return max((_matched(backends, counts, each) for each in (told, from_zero)), key=len)


def _matched(backends: list[_Backend], counts: list[int], told: dict[int, _Status]) -> list[tuple[_Backend, _Status]]:
    fitting = [
        [key for key in told if key >= position and told[key]["last_enqueued_collective"] == count > 0]
        for position, count in enumerate(counts)
    ]
    if all(position in keys for position, keys in enumerate(fitting) if keys) and max(told, default=0) < len(backends):
        fitting = [[position] if keys else [] for position, keys in enumerate(fitting)]
    sure = [(each, keys[0]) for each, keys in zip(backends, fitting, strict=True) if len(keys) == 1]
    return [(each, told[key]) for each, key in sure if fitting.count([key]) == 1]
