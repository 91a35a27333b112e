"""Sees through decorators and wrappers to the function that does the work. Runs none of the job's code."""

import dis
import inspect
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

import torch

from graphtrace import schema
from graphtrace.record import places

_MOST_LAYERS = 30
_MODULE_CALLS = ("__call__", "_call_impl", "_wrapped_call_impl")


class Target(NamedTuple):
    name: str  # a method's has its class
    code: CodeType | None = None  # None for a built-in, or one of PyTorch's own modules

    @property
    def source_line(self) -> schema.SourceLine:
        return (self.code.co_filename, self.code.co_firstlineno, self.name) if self.code else ("", None, self.name)


def first_argument(code: CodeType, values: Mapping[str, Any]) -> Any:
    if code.co_argcount:
        return values.get(code.co_varnames[0])
    rest = values.get(_rest_name(code) or "")
    return rest[0] if type(rest) is tuple and rest else None


def is_module(value: object) -> bool:
    return issubclass(type(value), torch.nn.Module)


def class_of_method(code: CodeType, instance: object) -> str | None:
    """PyTorch makes a subclass of a module that it shards or parametrizes, and the user knows none of those."""
    classes = type(instance).__mro__
    if not any(code.co_name in vars(each) for each in classes[:-1]) or issubclass(type(instance), torch.Tensor):
        return None
    outside = (each for each in classes[:-1] if not str(each.__module__).startswith("torch."))
    return (classes[0] if places.is_torchs(code) else next(outside, classes[0])).__qualname__.rpartition(".")[2]


def wrapped_by(code: CodeType, values: Mapping[str, Any], instance: object) -> Any:
    """What a frame with these variables hands its call on to, if it is a wrapper."""
    free = {name: values[name] for name in code.co_freevars if name != "__class__" and callable(values.get(name))}
    replaced = next((each for each in free.values() if _was_replaced(each, code, instance)), None)
    if replaced or _rest_name(code) is None:
        return replaced
    if is_module(instance) and code.co_name in _MODULE_CALLS:
        return instance
    inner = next((free[name] for name in _given_the_rest(code, free)), None)
    if places.is_users_code(code):
        # A function of the user's that calls a model has a name that they know.
        return None if is_module(inner) else inner
    if inner is None and is_module(instance) and code.co_name == "forward" and code.co_argcount == 1:
        children = list(vars(instance).get("_modules", {}).values())
        return children[0] if len(children) == 1 and not vars(instance).get("_parameters") else None
    return inner


def target_of(callee: Any, instance: object = None) -> Target | None:
    """`instance` is the first argument that it is called with, if that is known."""
    for _ in range(_MOST_LAYERS):
        kind = type(callee)
        if is_module(callee):
            callee, instance = inspect.getattr_static(callee, "forward", None), callee
        elif kind is MethodType:
            callee, instance = callee.__func__, callee.__self__
        elif issubclass(kind, partial):
            callee, instance = callee.func, callee.args[0] if callee.args else instance
        elif (inner := inspect.getattr_static(callee, "__wrapped__", None)) is not None and callable(inner):
            callee = inner
        elif kind is FunctionType:
            if (inner := wrapped_by(callee.__code__, _closure(callee), instance)) is None:
                return _named(callee, instance)
            callee = inner
        elif type(call := inspect.getattr_static(kind, "__call__", None)) is FunctionType:
            callee, instance = call, callee
        else:
            return Target(callee.__name__) if kind is BuiltinFunctionType else None
    return None


def _named(function: FunctionType, instance: object) -> Target:
    code, name = function.__code__, function.__qualname__.rpartition("<locals>.")[2]
    owner = class_of_method(code, instance) if "." in name or is_module(instance) else None
    if owner and is_module(instance) and places.is_torchs(code):
        return Target(owner)
    return Target(f"{owner}.{code.co_name}" if owner else name, code)


def _rest_name(code: CodeType) -> str | None:
    """That of its `*args`."""
    return code.co_varnames[code.co_argcount + code.co_kwonlyargcount] if code.co_flags & inspect.CO_VARARGS else None


def _given_the_rest(code: CodeType, candidates: Mapping[str, Any]) -> Iterator[str]:
    """The candidates that it calls with its `*args`: each is the last that was loaded before those were."""
    rest, latest, callee = _rest_name(code), None, None
    for instruction in dis.get_instructions(code):
        if instruction.opname == "CALL_FUNCTION_EX" and callee:
            yield callee
        elif instruction.opname == "LOAD_DEREF" and instruction.argval in candidates:
            latest = instruction.argval
        elif "LOAD_FAST" in instruction.opname or instruction.opname == "LOAD_DEREF":
            names = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
            callee = latest if rest in names else callee
        elif instruction.opname in ("POP_TOP", "STORE_FAST"):
            latest = callee = None


def _was_replaced(function: Any, code: CodeType, instance: object) -> bool:
    """Whether a function with this code now goes by the name of `function`, as a decorator's result does."""
    if type(function) is not FunctionType:
        return False
    name = function.__name__
    layer = [function.__globals__.get(name), inspect.getattr_static(type(instance), name, None)]
    for _ in range(_MOST_LAYERS):
        functions = {each for each in layer if type(each) is FunctionType and each is not function}
        if any(each.__code__ is code for each in functions):
            return True
        layer = [value for each in functions for value in _closure(each).values()]
    return False


def _closure(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            values[name] = cell.cell_contents
    return values
