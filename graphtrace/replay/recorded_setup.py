"""What a graph needs beyond its ops, read as text from PyTorch's runnable dump and output code."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from graphtrace.ir.fx import FxGraph
from graphtrace.model import Dump
from graphtrace.replay.sizes import SYMBOL

_HINT = re.compile(r"^(s\d+) = (-?\d{1,18})$", re.MULTILINE)
_EXAMPLE = re.compile(r"^    (\w+) = (?:(-?\d{1,18})$|rand_strided\(\(([\d, ]*)\), \(([\d, ]*)\))", re.MULTILINE)
# A string longer than a word may be a path, and anything else may be code.
_SETTING = re.compile(
    r"^torch\._inductor\.config\.([\w.]+) = (True|False|None|-?[\d.]+(?:e[-+]\d+)?|'[\w,]{0,64}')$", re.MULTILINE
)
# These belong to the recording machine or to `--fusers`, write files, or need Dynamo or AOTAutograd.
_NOT_REPLAYED = re.compile(
    r"^(trace|aot_inductor|cuda|cutlass|rocm|test_configs)\.|(?<![a-z])("  # at the start of a word
    r"(?<!l1_)cache|debug|profil|benchmark|progress|sleep|worker|threads|cxx|simdlen|march|autotun|coordinate_descent"
    r"|cudagraph|wrapper|freezing|cubin|(log|logs|logging|isa)(?![a-z])|(dir|path|file)$)"
)
# In the FX graph cache's key, where older releases have a bool; and in the guards.
_TF32 = re.compile(r"""cuda_matmul_settings: \((?:True|'tf32')|"allow_tf32":\s*true""")
_GROUP = re.compile(r"'([^'\n]*)': \{'size': (\d{1,7}),")
_CONSTANT = re.compile(r"self\.register_buffer\('(\w+)', tensor\((\[[^()\n]*\]|[^(),\n]*)[,)]")
_ENVIRONMENT = re.compile(r"^os\.environ\b.*\n", re.MULTILINE)


def size_hints(graph: FxGraph, runnable: str, output_code: str) -> dict[str, int]:
    """The values that dynamic sizes had when the graph was compiled."""
    hints: dict[str, int] = {}
    for name, number, shape, stride in _EXAMPLE.findall(output_code):
        node = graph.nodes.get(name)
        if node is None or node.kind != "placeholder":
            continue
        if tensor := node.tensor:
            sizes = zip(
                tensor.shape + (tensor.stride or ()), re.findall(r"\d{1,18}", f"{shape},{stride}"), strict=False
            )
            hints |= {size: int(value) for size, value in sizes if isinstance(size, str)}
        elif number and node.annotation:
            hints[node.annotation[len("Sym(") : -1]] = int(number)
    hints |= {name: int(value) for name, value in _HINT.findall(runnable)}
    # The example values of data-dependent sizes are made up.
    return {name: value for name, value in hints.items() if SYMBOL.fullmatch(name) and name.startswith("s")}


def inductor_settings(runnable: str) -> dict[str, Any]:
    """Those that the job changed and that shape the generated code."""
    settings = {}
    for name, value in _SETTING.findall(runnable):
        if not _NOT_REPLAYED.search(name):
            with suppress(SyntaxError, ValueError):
                settings[name] = ast.literal_eval(value)
    return dict(sorted(settings.items()))


def allows_tf32(dumps: Mapping[str, Dump]) -> bool:
    """Whether the job let CUDA multiply float32 matrices in TF32."""
    kinds = ("fx_graph_cache_miss", "fx_graph_cache_hit", "guards")
    return any(_TF32.search(dumps[kind].text) for kind in kinds if kind in dumps)


def group_sizes(runnable: str) -> dict[str, int]:
    return {name: int(size) for name, size in _GROUP.findall(runnable)}


def small_constants(runnable: str) -> dict[str, list[float]]:
    """PyTorch logs the values of constant tensors with up to four elements."""
    constants: dict[str, list[float]] = {}
    for name, text in _CONSTANT.findall(runnable):
        with suppress(ValueError):
            words = re.findall(r"[^\[\], ]+", text.replace("True", "1").replace("False", "0"))
            constants[name] = [int(word) if word.lstrip("-").isdigit() else float(word) for word in words]
    return constants


def without_environment(runnable: str) -> str:
    """Those lines hold the job's variables, and would make a run write into its trace folder."""
    return _ENVIRONMENT.sub("", runnable)
