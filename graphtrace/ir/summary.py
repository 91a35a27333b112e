"""What a graph does, in a form that can be compared between ranks and runs."""

from __future__ import annotations

import ast
import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from graphtrace.ir.collectives import Collective, find_collectives, may_communicate
from graphtrace.ir.fx import FxGraph, Node, parse_graph
from graphtrace.ir.source_comments import split_at_paths
from graphtrace.ir.syntax import ParseError, parse_python
from graphtrace.ir.values import format_arguments, format_value, refs_in

__all__ = ["Collective", "GraphSummary", "Op", "TextKey", "summarize", "summary_for", "text_key"]

_MOST_CACHED = 2048
_ANNOTATED_DEVICE = re.compile(r"(\][a-zA-Z_]\w*):\d+")
_DEVICE_STRING = re.compile(r"('(?:cuda|xpu|mps|mtia|hpu|npu)):\d+(?=')")
_DEVICE_CONSTANT = re.compile(r", index=\d+\)")
_SYMBOL = re.compile(r"\b(s|u|zf|zuf)\d+\b")
# Arguments that hold the names of values, or positions in a table of the compiling process.
_LOCAL_ARGUMENT = re.compile(r"""["']Runtime assertion failed.*|constant_args_idx=\d+""")


@dataclass(frozen=True, slots=True)
class Op:
    """One node; an input has the target "input". Symbols are renumbered from 0, as in the fingerprint."""

    target: str  # "aten.add.Tensor"
    dtype: str | None
    shape: tuple[int | str, ...] | None
    constants: str  # its arguments, with "_" for each node: "_, 0.5"
    stride: tuple[int | str, ...] | None = None
    device: str | None = None  # the type alone
    filename: str | None = field(default=None, compare=False)
    line: int | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        """Without namespace and overload: "add"."""
        parts = self.target.split(".")
        return parts[min(1, len(parts) - 1)]


@dataclass(frozen=True, eq=False)
class GraphSummary:
    fingerprint: str  # ops, wiring, constants, types and layouts; no comments, device index or names
    structure: str  # ops and wiring alone
    collectives: tuple[Collective, ...]
    _ops: tuple[Op, ...] = field(repr=False)
    _paths: dict[str, str] = field(repr=False)  # from those of the text that was parsed to this text's

    @cached_property
    def ops(self) -> tuple[Op, ...]:
        """In order, then those of each subgraph."""
        if not self._paths:
            return self._ops
        return tuple(replace(op, filename=self._paths.get(op.filename or "")) for op in self._ops)


_cache: dict[bytes, tuple[GraphSummary | None, tuple[str, ...]]] = {}  # the least recently used first


class TextKey(NamedTuple):
    """What it takes to find the summary of a printed graph among those of texts that were parsed before."""

    digest: bytes  # equal for texts that differ only in the paths of their comments and in the device index
    paths: tuple[str, ...]
    may_communicate: bool


def text_key(text: str) -> TextKey:
    pieces = split_at_paths(_without_device_indexes(text))
    numbers = {path: str(number) for number, path in enumerate(dict.fromkeys(pieces[1::2]))}
    pieces[1::2] = [numbers[path] for path in pieces[1::2]]
    digest = hashlib.sha1("\0".join(pieces).encode(errors="replace"), usedforsecurity=False).digest()
    return TextKey(digest, tuple(numbers), may_communicate(text))


def _without_device_indexes(text: str) -> str:
    return _DEVICE_CONSTANT.sub(")", _DEVICE_STRING.sub(r"\1", _ANNOTATED_DEVICE.sub(r"\1", text)))


def summarize(text: str) -> GraphSummary | None:
    """None if the text is no FX graph."""
    return summary_for(text_key(text), lambda: text)


def summary_for(key: TextKey, read_text: Callable[[], str]) -> GraphSummary | None:
    """Texts with one digest are read and parsed once."""
    known = _cache.pop(key.digest, None) or (_summarize(_without_device_indexes(read_text())), key.paths)
    summary, parsed_paths = _cache[key.digest] = known
    if len(_cache) > _MOST_CACHED:
        del _cache[next(iter(_cache))]
    if summary is None or key.paths == parsed_paths:
        return summary
    moved = dict(zip(parsed_paths, key.paths, strict=True))
    collectives = tuple(replace(found, filename=moved.get(found.filename or "")) for found in summary.collectives)
    return replace(summary, collectives=collectives, _paths=moved)


def _summarize(text: str) -> GraphSummary | None:
    try:
        graph = parse_graph(text)
        form = _NamelessForm()
        return GraphSummary(*form.hashes(graph), tuple(map(form.collective, find_collectives(graph))), form.ops, {})
    except (ParseError, RecursionError, ValueError, KeyError):
        return None


class _NamelessForm:
    """Describes a graph without the names of its values and symbols."""

    def __init__(self) -> None:
        self.symbols: dict[str, str] = {}
        self.ops: tuple[Op, ...] = ()

    def hashes(self, graph: FxGraph) -> tuple[str, str]:
        numbers = {name: f"%{number}" for number, name in enumerate(graph.nodes)}
        # Sizes are inputs and ops of their own once they are dynamic, so the structure leaves them out.
        tensors = {name: f"%{n}" for n, name in enumerate(n for n, node in graph.nodes.items() if not _is_size(node))}
        ops = [self.op(node) for node in graph.nodes.values()]
        self.ops += tuple(ops)
        inner = {name: self.hashes(subgraph) for name, subgraph in graph.subgraphs.items()}
        exact, loose = [], []
        for node, op in zip(graph.nodes.values(), ops, strict=True):
            body, outline = inner.get(node.target, ("", ""))
            arguments = self.arguments(node, numbers.__getitem__)
            kind = (op.dtype, op.shape, op.stride, op.device) if op.dtype else self.size(node.annotation or "")
            exact.append(f"{op.target}{body}({arguments}){kind}")
            if node.name in tensors:
                loose.append(f"{op.target}{outline}{[tensors[name] for name in node.inputs if name in tensors]}")
        exact.append(format_value(graph.outputs, numbers.__getitem__))
        loose.append(str([tensors[name] for name in refs_in(graph.outputs) if name in tensors]))
        return _digest(exact), _digest(loose)

    def op(self, node: Node) -> Op:
        target = {"placeholder": "input", "get_attr": "attribute"}.get(node.kind, node.target)
        target = target.removeprefix("torch.ops.")
        constants = self.arguments(node, lambda _: "_")
        filename, line = (node.source.filename, node.source.line) if node.source else (None, None)
        if (tensor := node.tensor) is None:
            self.size(node.annotation or "")
            return Op(target, None, None, constants, None, None, filename, line)
        shape, stride = self.sizes(tensor.shape), tensor.stride and self.sizes(tensor.stride)
        return Op(target, tensor.dtype, shape, constants, stride, tensor.device, filename, line)

    def collective(self, found: Collective) -> Collective:
        return replace(found, shape=found.shape and self.sizes(found.shape))

    @staticmethod
    def arguments(node: Node, rename: Callable[[str], str]) -> str:
        return _LOCAL_ARGUMENT.sub("...", format_arguments(node.args, node.kwargs, rename))

    def sizes(self, sizes: tuple[int | str, ...]) -> tuple[int | str, ...]:
        return tuple([size if isinstance(size, int) else self.size(size) for size in sizes])

    def size(self, expression: str) -> str:
        renamed = _SYMBOL.sub(lambda m: self.symbols.setdefault(m[0], f"{m[1]}{len(self.symbols)}"), expression)
        return _sorted_terms(renamed)


def _is_size(node: Node) -> bool:
    return (node.annotation or "").startswith("Sym(")


@lru_cache(maxsize=4096)
def _sorted_terms(expression: str) -> str:
    """SymPy orders terms by the names of their symbols, which differ from run to run."""
    if len(_SYMBOL.findall(expression)) < 2:
        return expression
    try:
        tree = _TermSorter().visit(parse_python(expression))
    except SyntaxError:
        return expression
    return ast.unparse(tree).replace(" * ", "*")


class _TermSorter(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if not isinstance(node.op, ast.Add | ast.Mult):
            return self.generic_visit(node)
        terms, rest = [node.right], node.left
        while isinstance(rest, ast.BinOp) and type(rest.op) is type(node.op):
            terms.append(rest.right)
            rest = rest.left
        result: ast.expr
        result, *others = sorted((self.visit(term) for term in [*terms, rest]), key=ast.unparse)
        for term in others:
            result = ast.BinOp(result, node.op, term)
        return result


def _digest(lines: list[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode(errors="backslashreplace")).hexdigest()[:16]
