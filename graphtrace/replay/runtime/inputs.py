"""Inputs: seeded random values with the recorded shapes, strides and types."""

from typing import Any, NamedTuple

import torch


class Input(NamedTuple):
    """`values` is a list of them, or one of these:

    "normal", "positive"             at the scale `limit`
    "index", "distinct", "cycle"     below `limit`
    "offsets"                        rising from 0 towards `limit`
    "repeats"                        adding up to `limit`
    "constant"                       `limit` itself
    "sorted"
    """

    shape: tuple[int, ...]
    stride: tuple[int, ...]
    dtype: torch.dtype
    values: Any = "normal"
    limit: Any = 1
    on_host: bool = False


class Style(NamedTuple):
    scale: float = 1  # of normal values
    plain: int | None = None  # if set, floats are positive and all integers are this


# In a deep backward graph, made-up activations make the gradients grow from layer to layer.
STYLES = (Style(), Style(scale=0.1), Style(scale=0.01), Style(plain=1), Style(plain=0))


def random_storage(spec: Input, generator: torch.Generator, style: Style) -> torch.Tensor:
    scale, plain = style
    span = 1 + sum((size - 1) * step for size, step in zip(spec.shape, spec.stride, strict=True))
    length = 0 if 0 in spec.shape else span
    if isinstance(spec.values, list):
        return torch.tensor(spec.values, dtype=spec.dtype)
    if spec.values == "constant":
        return torch.full((length,), spec.limit, dtype=spec.dtype)
    if spec.values == "sorted":
        return (torch.linspace(-2, 2, length) if spec.dtype.is_floating_point else torch.arange(length)).to(spec.dtype)
    if spec.dtype.is_complex:
        return torch.randn(length, dtype=spec.dtype, generator=generator)
    if spec.dtype.is_floating_point:
        if spec.values != "normal" or plain is not None:
            return ((torch.rand(length, generator=generator) * 0.8 + 0.1) * spec.limit).to(spec.dtype)
        return (torch.randn(length, generator=generator) * (spec.limit * scale)).to(spec.dtype)
    if spec.dtype == torch.bool:
        flags = torch.rand(length, generator=generator) < 0.5
        return flags if plain is None else flags.fill_(plain)
    if plain is not None:
        return torch.full((length,), plain).to(spec.dtype)
    return random_integers(spec, length, generator).to(spec.dtype)


def random_integers(spec: Input, length: int, generator: torch.Generator) -> torch.Tensor:
    position, limit = torch.arange(length), max(spec.limit, 1)
    if spec.values == "distinct":
        return torch.randperm(limit, generator=generator)[position % limit]
    if spec.values == "cycle":
        return position % limit
    if spec.values == "offsets":
        return position * limit // max(length, 1)
    if spec.values == "repeats":
        return (position + spec.limit) // max(length, 1)
    if spec.values == "positive":
        return torch.randint(1, 4, (length,), generator=generator)
    limit = min(limit, torch.iinfo(spec.dtype).max) if spec.values == "index" else 2
    return torch.randint(limit, (length,), generator=generator)


class Arguments:
    """The arguments of one graph, which can be put back after the graph has changed them."""

    def __init__(self, specs: list[Any], device: torch.device, style: Style = STYLES[0], double: bool = False) -> None:
        generator = torch.Generator().manual_seed(0)
        self.specs, self.device, self.style = specs, device, style
        self.values = list(specs)
        self.initial: dict[int, torch.Tensor] = {}
        self.storages: dict[int, torch.Tensor] = {}
        for position, spec in enumerate(specs):
            if isinstance(spec, Input):
                initial = random_storage(spec, generator, style)
                self.initial[position] = initial = (
                    initial.double() if double and initial.is_floating_point() else initial
                )
                self.storages[position] = storage = initial.to("cpu" if spec.on_host else device, copy=True)
                self.values[position] = storage.as_strided(spec.shape, spec.stride)

    def changed(self) -> list[int]:
        return [
            position
            for position, storage in self.storages.items()
            if not torch.equal(storage.cpu().view(torch.uint8), self.initial[position].view(torch.uint8))
        ]

    def restore(self, positions: list[int]) -> None:
        for position in positions:
            self.storages[position].copy_(self.initial[position])
