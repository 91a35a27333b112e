"""The kernels that output code defines, and what each does with its parameters."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, replace

from graphtrace.ir.pointer_uses import pointer_roles
from graphtrace.ir.syntax import dotted_name
from graphtrace.ir.values import short_dtype

_CPP_SIGNATURE = re.compile(r'extern "C"[^(){};]*\(([^)]*)\)')
_TRITON_SIGNATURE = re.compile(r"^@triton\.jit.*\ndef \w+\(((?:[^()]|\([^()]*\))*)\)", re.MULTILINE)
_TRITON_POINTER = re.compile(r"(\w+)'?: '\*(\w+)'")
_GIVEN_NAME = re.compile(r"async_compile\.triton\('(\w+)'")
_FRAGMENT_NODE = re.compile(r"#\s+%(\w+) :.*? = call_function\[target=([^\]]+)\]")
_DTYPES = {
    "float": "f32",
    "double": "f64",
    "half": "f16",
    "at::Half": "f16",
    "at::BFloat16": "bf16",
    "i1": "b8",
}


@dataclass(frozen=True, slots=True)
class Parameter:
    name: str
    role: str | None  # "in", "out" or "in_out"; None where neither its name nor the body says
    dtype: str | None  # None unless it is a pointer


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    language: str  # "cpp", "triton", or what else Inductor calls it
    first_line: int
    last_line: int
    parameters: tuple[Parameter, ...]
    # The name and target of each node in the "Graph fragment" comment, which describes the first call alone.
    fragment: tuple[tuple[str, str], ...]
    other_names: tuple[str, ...] = ()  # under which it can run: a multi-kernel's choices, or the user's own name
    is_users: bool = False  # a Triton kernel that was written by hand


def find_definitions(module: ast.Module, lines: list[str]) -> dict[str, Definition]:
    definitions: dict[str, Definition] = {}
    for statement in module.body:
        first, last = statement.lineno, statement.end_lineno or statement.lineno
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(func=function)):
                language = _language(dotted_name(function) or "")
            case ast.FunctionDef(name=name, decorator_list=[decorator, *_]) if "triton" in lines[decorator.lineno - 1]:
                language, first = "triton", decorator.lineno
            case _:
                continue
        if not language:
            continue
        if language.endswith("multi_kernel"):
            choices = [node.id for node in ast.walk(statement) if isinstance(node, ast.Name)]
            if known := [definitions[choice] for choice in choices if choice in definitions]:
                # All take the same arguments, and the quickest is picked in the first call.
                names = tuple(each.name for each in known)
                definitions[name] = replace(known[0], name=name, last_line=last, other_names=names)
                continue
        text = "\n".join(lines[first - 1 : last])
        is_users = "user_autotune" in text
        parameters = _cpp_parameters(text) if language == "cpp" else _triton_parameters(text, is_users)
        own_name = tuple(_GIVEN_NAME.findall(lines[first - 1])) if is_users else ()
        fragment = _fragment(lines, first)
        definitions[name] = Definition(name, language, first, last, parameters, fragment, own_name, is_users)
    return definitions


def _language(compiler: str) -> str | None:
    if compiler == "compile_mps_shader":
        return "metal"
    owner, _, method = compiler.partition(".")
    return method.removesuffix("_pybinding") if owner == "async_compile" else None


def _cpp_parameters(text: str) -> tuple[Parameter, ...]:
    signatures = list(_CPP_SIGNATURE.finditer(text))
    if not signatures:
        return ()
    body = text[signatures[-1].end() :]
    parameters = []
    for declaration in signatures[-1][1].split(","):
        words = [word for word in declaration.replace("*", " ").split() if word not in ("const", "__restrict__")]
        name, type_name = (words[-1], words[0]) if words else ("", "")
        role = _role(name, body) or ("in" if "const " in declaration else None)
        parameters.append(Parameter(name, role, _dtype(type_name) if "*" in declaration else None))
    return tuple(parameters)


def _triton_parameters(text: str, is_users: bool) -> tuple[Parameter, ...]:
    # Helper functions stand before the heuristics, and only the kernel itself has those.
    signature = _TRITON_SIGNATURE.search(text, max(text.find("@triton_heuristics"), 0))
    if not signature:
        return ()
    body = text[signature.end() :]
    dtypes = dict(_TRITON_POINTER.findall(text[: signature.start()]))
    names = re.findall(r"(?:^|,)\s*(\w+)", re.sub("#.*", "", signature[1]))
    # A user's kernel can call its parameters anything, "in_ptr0" too.
    roles = pointer_roles(text[signature.start() :].rpartition("\n'''")[0]) if is_users else {}
    return tuple(
        Parameter(
            name,
            roles.get(name) if is_users else _role(name, body) or _stored_role(name, body),
            _dtype(dtypes.get(name) or dtypes.get(str(position)) or ""),
        )
        for position, name in enumerate(names)
    )


def _role(name: str, body: str) -> str | None:
    if name.startswith("in_out_ptr"):
        # One that is stored before it is loaded works in place on the kernel's own result, not on an earlier one.
        name = re.escape(name)
        first_use = re.search(rf"(store\({name}\b|^\s*{name}\[[^=\n]*\] = )|\b{name}\b", body, re.MULTILINE)
        return "out" if first_use and first_use[1] else "in_out"
    return {"in_ptr": "in", "out_ptr": "out"}.get(name.rstrip("0123456789"))


def _stored_role(name: str, body: str) -> str | None:
    if not re.search(rf"tl\.(store|atomic_\w+)\(\s*{name}\b", body):
        return None
    return "in_out" if re.search(rf"tl\.(load|atomic_\w+)\(\s*{name}\b", body) else "out"


def _dtype(name: str) -> str | None:
    short = _DTYPES.get(name) or short_dtype(name.removesuffix("_t")).replace("fp", "f")
    return short if re.fullmatch(r"[a-z]{1,2}\d+\w*", short) else None


def _fragment(lines: list[str], first_line: int) -> tuple[tuple[str, str], ...]:
    start = first_line - 1
    while start > 0 and lines[start - 1].startswith("#"):
        start -= 1
    matches = map(_FRAGMENT_NODE.match, lines[start : first_line - 1])
    return tuple((match[1], match[2]) for match in matches if match)
