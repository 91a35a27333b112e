"""Standalone scripts: a program, then the code that runs it. `bench` runs the same text that `extract` writes."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from textwrap import indent

from graphtrace._text import printable
from graphtrace.ir.fx import Node
from graphtrace.ir.values import TensorType, short_dtype
from graphtrace.replay.program import Program
from graphtrace.replay.recorded_setup import small_constants
from graphtrace.replay.sizes import CannotReplay, Size, evaluate, spell
from graphtrace.replay.source import function_source

_RUNTIME_MODULES = ("inputs", "fusers", "compare", "measure")
_DTYPES = {
    short_dtype(name): f"torch.{name}"
    for name in """
    bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64 complex32 complex64
    complex128 float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float8_e8m0fnu
    """.split()  # noqa: SIM905
}
_SCRIPT = '''"""A graph that torch.compile was given, with made-up inputs. It needs only torch.

Run it to compile the graph, compare it with eager and time both. It exits with 1 on a mismatch. See --help.
"""
{comments}

{imports}

aten = torch.ops.aten


def build(DEVICE, prims):
{functions}

    return forward


def inputs({symbols}):
    return [
{inputs}
    ]


FACTS = {{
{facts}
}}

# What follows is the same in every script.

{runtime}

RECORDED = Recorded(build, inputs, **FACTS)

if __name__ == "__main__":
    main(RECORDED)
'''


def script_text(program: Program, title: str) -> str:
    """Raises CannotReplay."""
    # Inductor must be able to read each dynamic size from an argument.
    given = {node.annotation for node in program.inputs}
    extra = [name for name in program.sizes if f"Sym({name})" not in given]
    facts = {
        "device": program.device,
        "kind": program.kind,
        "sizes": program.sizes,
        "settings": program.settings,
        "groups": program.groups,
        "undefined": program.undefined_outputs,
        "incomparable": program.incomparable,
        "tf32": program.origin.tf32,
        "is_kernel": program.is_kernel,
    }
    imports, runtime = _runtime()
    return _SCRIPT.format(
        comments="\n".join(f"# {printable(line)}" for line in [title, *program.notes]),
        imports=imports,
        functions=indent("\n".join(function_source("forward", program.graph, program.device, extra)), " " * 4),
        symbols=", ".join(program.sizes),
        inputs="\n".join(" " * 8 + line for line in [*_input_lines(program), *(f"{name}," for name in extra)]),
        facts="\n".join(f'    "{key}": {value!a},' for key, value in facts.items()),
        runtime=runtime,
    )


def runtime_text(module: str) -> str:
    return files("graphtrace.replay").joinpath("runtime").joinpath(f"{module}.py").read_text("utf-8")


@cache
def _runtime() -> tuple[str, str]:
    """The imports of the runtime's modules, and their bodies."""
    imports, bodies = {"import math", "import operator", "from math import inf, nan"}, []
    for module in _RUNTIME_MODULES:
        text = runtime_text(module)
        statements = [node for node in ast.parse(text).body if isinstance(node, ast.Import | ast.ImportFrom)]
        for node in statements:
            start = f"from {node.module} import" if isinstance(node, ast.ImportFrom) else "import"
            imports |= {f"{start} {alias.name}" for alias in node.names if "graphtrace" not in start}
        bodies.append("\n".join(text.split("\n")[statements[-1].end_lineno :]).strip())
    ordered = sorted(imports, key=lambda line: ("torch" in line, line.startswith("from"), line))
    return "\n".join(ordered), re.sub(r"  # type: ignore.*", "", "\n\n\n".join(bodies)) + "\n"


def _input_lines(program: Program) -> Iterator[str]:
    constants = small_constants(program.origin.runnable)
    for node in program.inputs:
        if node.tensor:
            value = _tensor_input(node, node.tensor, program, constants.get(node.target))
        elif node.annotation and node.annotation.startswith("Sym("):
            value = spell(node.annotation[len("Sym(") : -1], program.sizes)
        elif any(node.name in user.inputs for user in program.graph.nodes.values()):
            raise CannotReplay(f"the input {node.name} is neither a tensor nor a size")
        else:
            value = "None"
        yield f"{value},  # {node.name}"


def _tensor_input(node: Node, tensor: TensorType, program: Program, constant: list[float] | None) -> str:
    def sizes(values: tuple[Size, ...]) -> str:
        return f"({', '.join(spell(size, program.sizes) for size in values)}{',' * (len(values) == 1)})"

    if tensor.dtype not in _DTYPES:
        raise CannotReplay(f"inputs of the type {tensor.dtype} cannot be made")
    stride = tensor.stride
    if stride is None:
        stride = tuple("*".join(f"({size})" for size in (1, *tensor.shape[n + 1 :])) for n in range(len(tensor.shape)))
    parts = [sizes(tensor.shape), sizes(stride), _DTYPES[tensor.dtype]]
    if constant:
        parts.append(repr(constant))
    elif domain := program.origin.domains.get(node.name):
        parts.append(f'"{domain.values}"')
        if domain.limit != 1:
            parts.append(
                str(evaluate(domain.limit, program.origin.hints) if isinstance(domain.limit, str) else domain.limit)
            )
    if tensor.device == "cpu" and program.device != "cpu":
        parts.append("on_host=True")
    return f"Input({', '.join(parts)})"
