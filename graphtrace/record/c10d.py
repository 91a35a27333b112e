"""What the recorder knows of torch.distributed's operators. Their arguments are found from their schemas."""

import re
import weakref
from typing import Any, NamedTuple

import torch

from graphtrace import schema

FUNCTIONAL = "_c10d_functional"
POINT_TO_POINT = ("send", "recv")
# How an operator's name begins, without its underscores. The first that fits counts.
_OPS = {
    "allreduce": "all_reduce",
    "allgather": "all_gather",
    "alltoall": "all_to_all",
    "reducescatter": "reduce_scatter",
    "monitoredbarrier": "barrier",
}
_PLAIN_OPS = re.compile("barrier|broadcast|gather|scatter|reduce|send|recv")
_ROOTS = ("root_rank", "dst", "src")


class Call(NamedTuple):
    op: str
    group: Any
    group_name: str
    device: str | None
    root: int | None  # or peer, as a rank of the group
    tag: int | None
    reduction: Any
    dtype: Any
    shape: tuple[int, ...] | None
    tensors: int

    def facts(self) -> dict[str, Any]:
        return {
            "op": self.op,
            "group": self.group_name,
            "device": self.device,
            "root": self.root,
            "tag": self.tag,
            "reduction": self.reduction and self.reduction.lower(),
            "dtype": None if self.dtype is None else str(self.dtype).removeprefix("torch."),
            "tensors": self.tensors,
        }


class Op:
    def __init__(self, name: str, parameters: list[str]) -> None:
        plain = name.replace("_", "")
        known = next((op for start, op in _OPS.items() if plain.startswith(start)), None)
        self._op = known or (match[0] if (match := _PLAIN_OPS.match(plain)) else name.strip("_"))
        self._group = parameters.index("process_group")
        # The input comes last among the tensors. Only a scatter's root has one, so there the output tells.
        self._tensors = 0 if self._op == "scatter" else self._group - 1
        self._root, self._tag, self._reduction = (
            next((parameters.index(name) for name in names if name in parameters), None)
            for names in (_ROOTS, ["tag"], ["reduce_op"])
        )

    def read(self, arguments: tuple[Any, ...]) -> Call:
        group = torch.distributed.ProcessGroup.unbox(arguments[self._group])
        tensors = _flat(arguments[self._tensors])
        device = dtype = shape = None
        if tensors:
            # The job's own modes and subclasses must not see us look.
            with torch._C.DisableTorchFunction():
                first = tensors[0]
                device = "cpu" if first.is_cpu else first.device.type
                if self._op != "barrier":
                    dtype, shape = first.dtype, None if first.is_nested or first.is_meta else tuple(first.shape)
        return Call(
            self._op,
            group,
            name_of(group),
            device,
            None if self._root is None else arguments[self._root],
            None if self._tag is None else arguments[self._tag],
            None if self._reduction is None else _reduction(arguments[self._reduction]),
            dtype,
            shape,
            len(tensors),
        )


def ops() -> dict[str, Op]:
    """Every operator that takes a process group."""
    found = {}
    for name in _operator_names("c10d"):
        parameters = [parameter.name for parameter in getattr(torch.ops.c10d, name).default._schema.arguments]
        if "process_group" in parameters[1:]:
            found[name] = Op(name, parameters)
    if not found:
        raise LookupError("c10d has no operators that take a process group")
    _REDUCTIONS.update({int(kind): name for name, kind in torch.distributed.ReduceOp.RedOpType.__members__.items()})
    return found


def waits() -> list[str]:
    return [name for name in _operator_names(FUNCTIONAL) if name.startswith("wait_tensor")]


def outputs(arguments: tuple[Any, ...]) -> frozenset[int]:
    """Tells the tensors that a collective writes, or that a wait is for."""
    with torch._C.DisableTorchFunction():
        return frozenset(tensor._cdata for tensor in _flat(arguments[0]))


def gloo_work(call_and_result: tuple[Call, Any]) -> Any:
    """The work that an operator has returned, if it is gloo's: another backend may not like to be asked about it."""
    call, result = call_and_result
    boxed = result[-1] if isinstance(result, tuple) else result
    return torch.distributed.Work.unbox(boxed) if boxed is not None and _uses_gloo(call) else None


def _uses_gloo(call: Call) -> bool:
    """Asked once for each group, since the answer is dear. A new group can take the name of one that is gone."""
    known = _USES_GLOO.get(call.group_name)
    if known is None or known[0]() is not call.group:
        known = _USES_GLOO[call.group_name] = weakref.ref(call.group), "gloo" in call.group._get_backend(_CPU).name()
    return known[1]


def group_record(group: Any) -> schema.GroupRecord:
    # A group that was made without torch.distributed's own functions is not in this table.
    places = torch.distributed.distributed_c10d._world.pg_group_ranks.get(group)
    return {
        "group": name_of(group),
        "members": None if places is None else _as_ranges(sorted(places, key=places.get)),
        "backend": group._get_backend_name(),
        "description": group.group_desc,
    }


_CPU = torch.device("cpu")
_REDUCTIONS: dict[int, str] = {}
_USES_GLOO: dict[str, tuple[weakref.ref[Any], bool]] = {}  # by a group's name


def _reduction(boxed: Any) -> str | None:
    """torch 2.8 does not tell."""
    return _REDUCTIONS.get(boxed._get_method("op")()) if boxed._has_method("op") else None


def name_of(group: Any) -> str:
    return str(group.group_name or "unnamed")


def _operator_names(namespace: str) -> list[str]:
    names = (name.partition("::") for name in torch._C._dispatch_get_all_op_names())
    return sorted(name for home, _, name in names if home == namespace and "." not in name)


def _flat(tensors: Any) -> list[Any]:
    if not isinstance(tensors, list):
        return [tensors]
    return [tensor for part in tensors for tensor in part] if tensors and isinstance(tensors[0], list) else tensors


def _as_ranges(numbers: list[int]) -> list[list[int]]:
    """Each as its first number, its count and its stride, since a group can have thousands of members."""
    ranges: list[list[int]] = []
    for number in numbers:
        first, count, stride = last = ranges[-1] if ranges else [0, 0, 0]
        if count == 1 or (count and number == first + count * stride):
            last[1:] = count + 1, (number - first) // count
        else:
            ranges.append([number, 1, 1])
    return ranges
