"""Which of its parameters a hand-written Triton kernel loads from and stores to."""

from __future__ import annotations

import ast
from collections import defaultdict

from graphtrace.ir.syntax import dotted_name, parse_python


def pointer_roles(function_text: str) -> dict[str, str]:
    """Each of "in", "out" and "in_out" that is seen. What the kernel only hands to another function has none."""
    try:
        function = parse_python(function_text).body[0]
    except (SyntaxError, IndexError):
        return {}
    if not isinstance(function, ast.FunctionDef):
        return {}
    origins: dict[str, set[str]] = defaultdict(set, {each.arg: {each.arg} for each in function.args.args})
    loaded: set[str] = set()
    stored: set[str] = set()
    nodes = (node for node in ast.walk(function) if isinstance(node, ast.Assign | ast.AnnAssign | ast.Call))
    for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset)):
        if isinstance(node, ast.Call):
            verb, pointer = _access(node)
            pointers = _origins(pointer, origins)
            loaded |= pointers if verb != "store" else set()
            stored |= pointers if verb != "load" else set()
        else:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    origins[target.id] = _origins(node.value, origins)
    return {name: "in" if name not in stored else "in_out" if name in loaded else "out" for name in loaded | stored}


def _access(call: ast.Call) -> tuple[str, ast.expr | None]:
    """For a load, a store or an atomic, that word and its pointer. A tensor descriptor has them as methods."""
    if not isinstance(call.func, ast.Attribute):
        return "", None
    verb = call.func.attr.partition("_")[0]
    if verb not in ("load", "store", "atomic"):
        return "", None
    if dotted_name(call.func.value) not in ("tl", "triton.language"):
        return verb, call.func.value
    return verb, next(iter([*call.args, *(each.value for each in call.keywords if each.arg == "pointer")]), None)


def _origins(expression: ast.AST | None, origins: dict[str, set[str]]) -> set[str]:
    """The parameters that an address is worked out from. A value that was loaded is only an offset."""
    if expression is None or (isinstance(expression, ast.Call) and _access(expression)[0]):
        return set()
    if isinstance(expression, ast.Name):
        return set(origins[expression.id])
    if isinstance(expression, ast.Attribute) and expression.attr in ("dtype", "type"):
        return set()
    return {name for child in ast.iter_child_nodes(expression) for name in _origins(child, origins)}
