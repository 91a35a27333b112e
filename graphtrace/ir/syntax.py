"""Turning logged text into a syntax tree. Nothing here runs it."""

import ast
import warnings


class ParseError(Exception):
    """The text is not what was expected. The message says why, in words for the user."""


def parse_python(text: str) -> ast.Module:
    """Lines are numbered by "\\n" alone. Raises SyntaxError, also for text that is too deep or not encodable."""
    try:
        with warnings.catch_warnings():
            # Such as for an invalid escape, which is no concern of someone who reads a trace.
            warnings.simplefilter("ignore")
            return ast.parse(text.replace("\r", " ").replace("\0", " "))
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from error


def dotted_name(node: ast.expr) -> str | None:
    """`a.b.c`, or None for any other expression."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else None
