"""Who last wrote each piece of memory, as the generated code allocates, reuses and slices it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from graphtrace.ir.calls import Buffer, KernelCall
from graphtrace.ir.sizes import UNKNOWN_DTYPE
from graphtrace.ir.values import TensorType


@dataclass(eq=False, slots=True)
class Storage:
    # Several after a branch, or where kernels write the parts of a concatenation. None until something is written.
    contents: list[Buffer] = field(default_factory=list)
    whole: Storage | None = None  # what it is a part of
    # For reused memory: what it held, which only a kernel that works in place reads, and its names since.
    stale: list[Buffer] = field(default_factory=list)
    names: tuple[str, ...] = ()


@dataclass(eq=False, slots=True)
class Tensor:
    """What a variable of the generated code holds."""

    storage: Storage
    name: str
    type: TensorType | None = None

    @classmethod
    def holding(cls, buffer: Buffer) -> Tensor:
        return cls(Storage([buffer]), buffer.name, buffer.type)

    @property
    def contents(self) -> list[Buffer]:
        whole = self.storage.whole
        return self.storage.contents or (whole.contents if whole else [])

    @property
    def unwritten(self) -> bool:
        return not self.storage.contents

    def viewed(self, view: TensorType | None) -> Tensor:
        if view and view.dtype == UNKNOWN_DTYPE and self.type:
            view = replace(view, dtype=self.type.dtype)
        return Tensor(self.storage, self.name, view or self.type)

    def reused(self, name: str) -> Tensor:
        old = self.storage
        names = (*old.names, self.name) if self.unwritten else ()
        return Tensor(Storage([], old.whole, old.contents or old.stale, names), name, self.type)

    def part(self, name: str) -> Tensor:
        return Tensor(Storage(whole=self.storage), name, self.type)

    def learn(self, stated: TensorType | None, dtype: str | None = None) -> None:
        """Fills in what was unknown. The code states a result's shape after the call, and often not its dtype."""
        self.type = _completed(self.type, stated, dtype)
        for buffer in self.storage.contents:
            buffer.type = _completed(buffer.type, stated, self.type.dtype if self.type else None)

    def read_by(self, call: KernelCall, in_place: bool = False) -> None:
        for buffer in self.storage.stale if in_place and self.unwritten else self.contents:
            # Two views of one buffer may between them cover all of it.
            call.reads[buffer] = self.type if call.reads.get(buffer, self.type) == self.type else None

    def written_by(self, call: KernelCall) -> None:
        old = self.storage.contents
        if any(buffer.writer is call for buffer in old):
            return
        buffer = Buffer(self.name, self.type, call)
        call.writes.append(buffer)
        call.updates += old
        call.written_names |= {self.name, *self.storage.names}
        self.storage.contents, self.storage.names = [buffer], ()
        whole = self.storage.whole
        while whole:
            whole.contents = [other for other in whole.contents if other not in old] + [buffer]
            whole = whole.whole


@dataclass(eq=False, slots=True)
class Results:
    """What an extern call returned: a tensor, or several that the code takes apart by index."""

    call: KernelCall
    name: str = ""
    _tensor: Tensor | None = None

    def tensor(self) -> Tensor:
        """Once the code uses it as one."""
        if self._tensor is None:
            self._tensor = Tensor(Storage(), self.name)
            self._tensor.written_by(self.call)
        return self._tensor


# None is anything that holds no tensor.
Value = Tensor | Results | list["Value"] | None


def tensors_in(value: Value) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from tensors_in(item)


def settled(value: Value) -> Value:
    if isinstance(value, list):
        return [settled(item) for item in value]
    return value.tensor() if isinstance(value, Results) else value


def either(first: Value, second: Value) -> Value:
    """A variable's value after a branch."""
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return [either(*pair) for pair in zip(first, second, strict=True)]
    if isinstance(first, Tensor) and isinstance(second, Tensor) and first is not second:
        return Tensor(Storage(list(dict.fromkeys(first.contents + second.contents))), first.name, first.type)
    if isinstance(first, Tensor) and isinstance(second, list):
        return first
    return second or first


def _completed(known: TensorType | None, stated: TensorType | None, dtype: str | None) -> TensorType | None:
    result = known or stated
    if result and result.dtype == UNKNOWN_DTYPE:
        return replace(result, dtype=dtype or (stated.dtype if stated else UNKNOWN_DTYPE))
    return result
