"""Prints the TypeScript declarations of the report's data. `make page` runs it."""

from __future__ import annotations

import inspect
import json
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from graphtrace.report.html.payload.graphs import GraphOutline
from graphtrace.report.html.payload.json_blob import JsonBlob
from graphtrace.report.html.payload.run import RunData

_HEADER = """\
// Made by `make page` from graphtrace/report/html/payload/, which explains the fields. Do not edit.

/** The name of a blob that holds a `T`. */
export type JsonBlob<T> = string & { readonly holds: T };
"""
_PLAIN = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null", object: "unknown"}
_GENERIC = {list: "Array", dict: "Record", JsonBlob: "JsonBlob"}


def declarations() -> str:
    records = [RunData, GraphOutline]
    # The list grows by what its records hold while it is read.
    interfaces = [_interface(record, records) for record in records]
    return "\n".join([_HEADER, *interfaces])


def _interface(record: type, records: list[type]) -> str:
    lines = [f"/** {inspect.cleandoc(record.__doc__)} */"] if record.__doc__ else []
    lines.append(f"export interface {record.__name__} {{")
    for name, hint in get_type_hints(record).items():
        lines.append(f"  {name}{'?' * (name in record.__optional_keys__)}: {_type(hint, records)};")
    return "\n".join([*lines, "}\n"])


def _type(hint: object, records: list[type]) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if is_typeddict(hint):
        if hint not in records:
            records.append(hint)
        return hint.__name__
    if origin is Literal:
        return " | ".join(map(json.dumps, arguments))
    if origin in (Union, UnionType):
        return " | ".join(_type(argument, records) for argument in arguments)
    if origin in _GENERIC:
        return f"{_GENERIC[origin]}<{', '.join(_type(argument, records) for argument in arguments)}>"
    if hint in _PLAIN:
        return _PLAIN[hint]
    raise TypeError(f"the report's data cannot hold {hint}; describe it with named fields")


if __name__ == "__main__":
    print(declarations(), end="")
