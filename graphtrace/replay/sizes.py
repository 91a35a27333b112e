"""Symbolic sizes, as SymPy prints them: their values, and their spelling in a script."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from graphtrace.ir.syntax import parse_python

Size = int | str
SYMBOL = re.compile(r"\b(?:s|u|zf|zuf)\d+\b")


class CannotReplay(Exception):
    """The message says why, in words for the user."""


def _power(base: Any, exponent: Any) -> Any:
    if abs(exponent) > 64 or abs(base) > 2**64:
        raise OverflowError
    return base**exponent


_OPERATIONS: dict[str, tuple[Callable[..., Any], str]] = {
    name: (function, spelling)
    for names, function, spelling in (
        ("Add", operator.add, "({} + {})"),
        ("Sub", operator.sub, "({} - {})"),
        ("Mult", operator.mul, "({} * {})"),
        ("USub", operator.neg, "(-{})"),
        ("Div IntTrueDiv FloatTrueDiv", operator.truediv, "({} / {})"),
        ("FloorDiv CleanDiv", operator.floordiv, "({} // {})"),
        ("Mod PythonMod", operator.mod, "({} % {})"),
        ("Pow PowByNatural FloatPow", _power, "({} ** {})"),
        ("Max", max, "torch.sym_max({}, {})"),
        ("Min", min, "torch.sym_min({}, {})"),
        ("Abs", abs, "abs({})"),
        ("ToFloat", float, "torch.sym_float({})"),
        ("floor FloorToInt", math.floor, "math.floor({})"),
        ("ceiling CeilToInt", math.ceil, "math.ceil({})"),
        ("TruncToInt", math.trunc, "math.trunc({})"),
        ("RoundToInt", round, "round({})"),
        ("OpaqueUnaryFn_sqrt", math.sqrt, "torch.sym_sqrt({})"),
    )
    for name in names.split()
}


def evaluate(size: Size, hints: Mapping[str, int]) -> Any:
    return size if isinstance(size, int) else _translate(size, hints)[0]


def spell(size: Size, hints: Mapping[str, int]) -> str:
    """As Python that works on ints and on torch's SymInts."""
    return str(size) if isinstance(size, int) else ast.unparse(parse_python(_translate(size, hints)[1]))


def _translate(size: str, hints: Mapping[str, int]) -> tuple[Any, str]:
    try:
        (statement,) = parse_python(size).body
        return _visit(statement, hints)
    except (SyntaxError, ArithmeticError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise CannotReplay(f"the size {size[:80]} cannot be worked out") from error


def _visit(node: ast.AST, hints: Mapping[str, int]) -> tuple[Any, str]:
    match node:
        case ast.Expr(value=value):
            return _visit(value, hints)
        case ast.Constant(value=int() | float() as number):
            return number, repr(number)
        case ast.Name(id=name) if name.startswith("z") and SYMBOL.fullmatch(name):
            return 1.0, "1.0"  # a float, which decides no size
        case ast.Name(id=name):
            return hints[name], name
        case ast.BinOp(left=left, op=op, right=right):
            name, operands = type(op).__name__, [left, right]
        case ast.UnaryOp(op=sign, operand=operand):
            name, operands = type(sign).__name__, [operand]
        case ast.Call(func=ast.Name(id="Max" | "Min" as name) as function, args=[first, *rest]) if len(rest) > 1:
            operands = [first, ast.Call(function, rest, [])]
        case ast.Call(func=ast.Name(id=name), args=operands):
            pass
        case _:
            raise ValueError
    apply, spelling = _OPERATIONS[name]
    values, texts = zip(*[_visit(operand, hints) for operand in operands], strict=True)
    return apply(*values), spelling.format(*texts)
