"""What output code says about its inputs. Its benchmark harness has their dtypes and the sizes it was compiled for."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field, replace

from graphtrace.ir.sizes import stated_type
from graphtrace.ir.values import TensorType


@dataclass
class Examples:
    inputs: list[str] = field(default_factory=list)
    constants: list[str] = field(default_factory=list)
    types: dict[str, TensorType] = field(default_factory=dict)
    scalars: dict[str, object] = field(default_factory=dict)
    symbols: dict[str, int] = field(default_factory=dict)


def find_examples(module: ast.Module, functions: dict[str, ast.FunctionDef]) -> Examples:
    examples = Examples()
    for statement in module.body:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=None)):
                examples.constants.append(name)
    for harness in ("get_args", "benchmark_compiled_module"):
        for statement in functions[harness].body if harness in functions else ():
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant(value=value)):
                    examples.scalars[name] = value
                case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call() as call) if tensor := stated_type(call):
                    examples.types[name] = tensor
    _read_call(functions["call"].body, examples)
    for name, function in functions.items():
        if name.startswith("partition_"):
            _read_call(function.body, examples)
    return examples


def _read_call(statements: list[ast.stmt], examples: Examples) -> None:
    """Finds the inputs' names, and puts their symbolic sizes in place of the harness's numbers."""
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Name(id="args")) if not examples.inputs:
                examples.inputs = [ast.unparse(name) for name in names]
            case ast.Assign(targets=[ast.Name(id=symbol)], value=ast.Name(id=name)):
                if isinstance(value := examples.scalars.get(name), int):
                    examples.symbols[symbol] = value
            case ast.Expr(value=ast.Call(func=ast.Name(id="assert_size_stride"), args=[ast.Name(id=name), *_]) as call):
                _restate(name, stated_type(call), examples)
            case ast.With(body=body):
                _read_call(body, examples)


def _restate(name: str, stated: TensorType | None, examples: Examples) -> None:
    example = examples.types.get(name)
    if stated and example:
        for size, number in zip(stated.shape, example.shape, strict=False):
            if isinstance(size, str) and size.isidentifier() and isinstance(number, int):
                examples.symbols.setdefault(size, number)
        examples.types[name] = replace(stated, dtype=example.dtype)
