"""Sizes and tensor types in generated code, which can be symbolic."""

import ast
import operator
from collections.abc import Callable, Mapping
from dataclasses import replace

from graphtrace.ir.syntax import dotted_name, parse_python
from graphtrace.ir.values import TensorType, short_dtype

UNKNOWN_DTYPE = "?"
_ARITHMETIC: dict[type[ast.operator], Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_LARGEST = 1 << 80


def stated_type(call: ast.Call) -> TensorType | None:
    """From a call whose arguments hold sizes, strides and maybe a dtype, such as `empty_strided_cpu(...)`."""
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    tuples = [tuple(map(_size, argument.elts)) for argument in arguments if isinstance(argument, ast.Tuple)]
    if not tuples:
        return None
    return TensorType(stated_dtype(arguments), tuples[0], tuples[1] if len(tuples) > 1 else None)


def stated_dtype(arguments: list[ast.expr]) -> str:
    names = (dotted_name(argument) or "" for argument in arguments if isinstance(argument, ast.Attribute))
    return next((short_dtype(name) for name in names if name.startswith("torch.")), UNKNOWN_DTYPE)


def _size(node: ast.expr) -> int | str:
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return min(node.value, _LARGEST)
    return ast.unparse(node).replace(" * ", "*")


def evaluate_type(tensor: TensorType, symbols: Mapping[str, int]) -> TensorType:
    """With numbers for those sizes that `symbols` settles."""
    if all(isinstance(size, int) for size in tensor.shape):
        return tensor
    return replace(tensor, shape=tuple(_evaluate_text(size, symbols) for size in tensor.shape))


def _evaluate_text(size: int | str, symbols: Mapping[str, int]) -> int | str:
    try:
        match parse_python(str(size)).body:
            case [ast.Expr(value=value)]:
                return _evaluate(value, symbols)
    except (SyntaxError, LookupError, ArithmeticError, RecursionError):
        pass
    return size


def _evaluate(node: ast.expr, symbols: Mapping[str, int]) -> int:
    match node:
        case ast.Constant(value=int() as number):
            return number
        case ast.Name(id=name):
            return symbols[name]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_evaluate(operand, symbols)
        case ast.BinOp(left=left, op=ast.Pow(), right=ast.Constant(value=int() as power)) if 0 <= power <= 8:
            return min(int(_evaluate(left, symbols) ** power), _LARGEST)
        case ast.BinOp(left=left, op=op, right=right):
            return min(_ARITHMETIC[type(op)](_evaluate(left, symbols), _evaluate(right, symbols)), _LARGEST)
        case ast.Call(func=ast.Name(id="max" | "min" | "Max" | "Min" as name), args=[_, *_] as args):
            return (max if name.lower() == "max" else min)(_evaluate(arg, symbols) for arg in args)
    raise LookupError
