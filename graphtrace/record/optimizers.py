"""Which graphs hold an optimizer's step. A compiled step enters no `record_function`, so its graphs stand for it."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from types import CodeType
from typing import Any

import torch

from graphtrace.record import compat


@dataclass
class _Optimizer:
    name: str
    number: int
    parts: dict[tuple[CodeType, str], int] = field(default_factory=dict)  # in the order of their first compiles


class CompiledSteps:
    """Only the worker uses it."""

    def __init__(self) -> None:
        self._by_identity: dict[tuple[int, str], _Optimizer] = {}
        self._latest: dict[CodeType, _Optimizer] = {}  # by the code of the step

    def facts_of(self, tracer: Any) -> dict[str, Any]:
        """The fields for the record of a graph that Dynamo has just traced, if it holds a step."""
        owners = dict(_steps_under(torch.optim.Optimizer))
        for traced in compat.traced_code(tracer):
            if (step := compat.before_any_break(traced)) in owners:
                return self._facts(traced, owners[step], compat.traced_objects(tracer))
        return {}

    def facts_of_earlier(self, code: CodeType) -> dict[str, Any]:
        """For a frame that was compiled unseen. Its code tells only which class defines the step."""
        owner = self._owners.get(compat.before_any_break(code))
        return self._facts(code, owner, []) if owner else {}

    @cached_property
    def _owners(self) -> dict[CodeType, type]:
        return dict(_steps_under(torch.optim.Optimizer))

    def _facts(self, traced: CodeType, owner: type, objects: list[object]) -> dict[str, Any]:
        step = compat.before_any_break(traced)
        optimizer = self._latest[step] = self._optimizer(step, owner, objects)
        part = optimizer.parts.setdefault((step, traced.co_name), len(optimizer.parts))
        return {"optimizer": optimizer.name, "optimizer_number": optimizer.number, "optimizer_part": part}

    def _optimizer(self, step: CodeType, owner: type, objects: list[object]) -> _Optimizer:
        """The code does not tell: AdamW has Adam's. And what follows a break need not use the object at all."""
        found = next((each for each in objects if owner in type(each).__mro__), None)
        if found is None and step in self._latest:
            return self._latest[step]
        name = (owner if found is None else type(found)).__name__
        return self._by_identity.setdefault((id(found), name), _Optimizer(name, len(self._by_identity)))


def _steps_under(base: type[Any]) -> Iterator[tuple[CodeType, type]]:
    """Each step with the class that defines it, which can be a mixin. PyTorch gives heirs a wrapper of their own."""
    for subclass in base.__subclasses__():
        yield from _steps_under(subclass)
        if code := _step_of(subclass):
            yield code, next(each for each in reversed(subclass.__mro__) if _step_of(each) is code)


def _step_of(kind: type) -> CodeType | None:
    step: Any = getattr(kind, "step", None)
    return getattr(inspect.unwrap(step), "__code__", None)
