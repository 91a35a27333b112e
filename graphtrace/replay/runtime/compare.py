"""Whether a compiled graph gives what eager gives."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map

from graphtrace.replay.runtime.fusers import Runner
from graphtrace.replay.runtime.inputs import STYLES, Arguments

TOLERANCES = {torch.float64: 1e-9, torch.float32: 1e-4, torch.float16: 2e-3}
COARSE_TOLERANCE = 2e-2
# Rounding can tip a comparison or an argmax the other way, for about this share of the elements in float32.
TIPPED_SHARE = 1e-5


def observe(runner: Runner, arguments: Arguments, undefined: list[int]) -> dict[str, Any]:
    """The outputs of one call and what it leaves in its inputs, on the CPU. The inputs are put back."""
    seen = {}
    for position, value in enumerate(tree_leaves(runner(list(arguments.values)))):
        if isinstance(value, torch.Tensor | int | float) and position not in undefined:
            seen[f"output {position}"] = torch.as_tensor(value).to("cpu", copy=True)
    changed = arguments.changed()
    seen |= {f"input {position}": arguments.storages[position].to("cpu", copy=True) for position in changed}
    arguments.restore(changed)
    return seen


def as_real(tensor: torch.Tensor) -> torch.Tensor:
    return (torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor).double().flatten()


def outliers(actual: torch.Tensor, expected: torch.Tensor, slack: float = 0) -> int:
    """How many elements differ, leaving out those where NaN is expected."""
    if not (expected.is_floating_point() or expected.is_complex()):
        return int((actual != expected).sum())
    if actual.dtype == expected.dtype and actual.itemsize > 1 and torch.equal(actual, expected):
        return 0
    tolerance = TOLERANCES.get(actual.real.dtype, COARSE_TOLERANCE)
    actual, expected = as_real(actual), as_real(expected)
    close = torch.isclose(actual, expected, rtol=tolerance, atol=tolerance * typical_size(expected) + slack)
    return int((~close & ~expected.isnan()).sum())


def typical_size(values: torch.Tensor) -> float:
    """Not the mean, which a mask of -1e38 would decide."""
    sizes = values[values.isfinite() & (values != 0)].abs()
    return float(sizes.median()) if len(sizes) else 0.0


class InDouble(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.widened: set[torch.dtype] = set()

    def run(self, runner: Runner, values: list[Any]) -> Any:
        with self:
            return runner(values)

    def widen(self, value: Any) -> Any:
        if isinstance(value, torch.dtype) and value.is_floating_point:
            self.widened.add(value)
            return torch.float64
        return value

    def __torch_function__(self, function: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        return function(*tree_map(self.widen, args), **tree_map(self.widen, kwargs or {}))


class Reference:
    """Eager's results for one set of inputs."""

    def __init__(self, eager: Runner, arguments: Arguments, undefined: list[int]) -> None:
        self.eager, self.arguments = eager, arguments
        self.observe: Callable[..., dict[str, Any]] = functools.partial(observe, undefined=undefined)
        self._in_double = InDouble()
        before = self._random_state()
        self.expected = self.observe(eager, arguments)
        self.is_random = not torch.equal(before, self._random_state())
        self.has_nan = any(as_real(tensor).isnan().any() for tensor in self.expected.values())

    def judge(self, runner: Runner) -> tuple[bool | None, str]:
        """True, or False or None with the reason."""
        actual = self.observe(runner, self.arguments)
        if self.is_random:
            return None, "the graph draws random numbers"
        verdicts = [self._judge_one(name, actual) for name in self.expected | actual]
        if self.has_nan:
            verdicts.append((None, "eager gives NaN for these inputs"))
        if not verdicts:
            return None, "the graph has no results that are defined here"
        return min(verdicts, key=lambda verdict: [False, None, True].index(verdict[0]))

    def _judge_one(self, name: str, seen: dict[str, Any]) -> tuple[bool | None, str]:
        actual, expected = self._pick(name, seen), self._pick(name, self.expected)
        if actual is None or expected is None or (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            return False, f"{name} has another shape or type"
        wrong = outliers(actual, expected)
        if not wrong:
            return True, ""
        again = self._pick(name, self._repeated)
        if again.shape != expected.shape or outliers(again, expected):
            return None, f"eager's own {name} differs from call to call"
        if verdict := self._judge_in_double(name, actual, expected):
            return verdict
        gap = float((as_real(actual) - as_real(expected)).abs().nan_to_num(0, torch.inf).max())
        size = f"by up to {gap:.3g}" if gap else "which are NaN"
        return False, f"{name} differs in {wrong:,} of {expected.numel():,} elements, {size}"

    def _judge_in_double(self, name: str, actual: Any, expected: Any) -> tuple[bool | None, str] | None:
        """Both round. The compiled graph is right if it is about as near to a float64 run as eager is."""
        exact = self._pick(name, self._exact) if self._exact else None
        if exact is None or exact.shape != expected.shape:
            return None
        error = (as_real(expected) - as_real(exact)).abs().nan_to_num(0, 0, 0)
        typical = typical_size(as_real(exact))
        error[as_real(exact).abs() > 1000 * typical] = 0
        allowed = TIPPED_SHARE * expected.numel()
        if not (expected.is_floating_point() or expected.is_complex()):
            allowed += 3 * outliers(expected, exact)
            if any(dtype.itemsize < 4 for dtype in self._in_double.widened):
                allowed += min(COARSE_TOLERANCE * expected.numel() + 1, expected.numel() // 10)
        if outliers(actual, exact, slack=4 * float(error.max())) > allowed:
            return None
        if float(error.median()) > 0.1 * typical:
            return None, f"rounding errors swamp {name}, in eager too"
        return True, ""

    def _pick(self, name: str, seen: dict[str, Any]) -> Any:
        kind, position = name.split()
        return seen.get(name, self.arguments.initial[int(position)] if kind == "input" else None)

    @functools.cached_property
    def _repeated(self) -> dict[str, Any]:
        return self.observe(self.eager, self.arguments)

    @functools.cached_property
    def _exact(self) -> dict[str, Any]:
        arguments = self.arguments
        float_types = {tensor.dtype for tensor in arguments.initial.values() if tensor.is_floating_point()}
        if not float_types:
            return {}
        self._in_double.widened |= float_types
        try:
            doubled = Arguments(arguments.specs, arguments.device, arguments.style, double=True)
            return self.observe(functools.partial(self._in_double.run, self.eager), doubled)
        except Exception:  # Not every op takes float64.
            return {}

    def _random_state(self) -> torch.Tensor:
        device = self.arguments.device
        own = [] if device.type == "cpu" else [torch.get_device_module(device).get_rng_state(device)]
        return torch.cat([torch.get_rng_state(), *own])


def find_reference(eager: Runner, specs: list[Any], device: torch.device, undefined: list[int]) -> Reference:
    """Tries other inputs where the graph rejects the first, or turns them into NaN."""
    with_nan, failure = None, None
    for style in STYLES:
        try:
            reference = Reference(eager, Arguments(specs, device, style), undefined)
        except Exception as error:
            failure = failure or error
            continue
        if not reference.has_nan:
            return reference
        with_nan = with_nan or reference
    if with_nan is None:
        assert failure is not None
        raise failure
    return with_nan
