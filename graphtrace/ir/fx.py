"""Printed FX graphs (Dynamo, pre-grad, AOT and post-grad) as nodes."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from graphtrace.ir.source_comments import Source, source_comments
from graphtrace.ir.syntax import ParseError, dotted_name, parse_python
from graphtrace.ir.values import Call, Raw, Ref, TensorType, parse_tensor_type, refs_in, with_refs_replaced

_CLASS = re.compile(r"^( *)class (.+)\(torch\.nn\.Module\):", re.MULTILINE)
_FREED = re.compile(r";  (?:\w+ = )+None$", re.MULTILINE)
# A string or a comment, to be kept; or an object's repr, such as <built-in function add>, which is not Python.
_REPR = re.compile(r""""[^"\n]*"|'[^'\n]*'|#.*|(<[A-Za-z_](?:[^<>\n]|<[^<>\n]*>)*>)""")
_OPERATORS = {
    "Div": "truediv",
    "Mult": "mul",
    "USub": "neg",
    "UAdd": "pos",
    "NotEq": "ne",
    "LtE": "le",
    "GtE": "ge",
    "BitAnd": "and_",
    "BitOr": "or_",
    "BitXor": "xor",
    "MatMult": "matmul",
}


@dataclass(eq=False, slots=True)
class Node:
    name: str
    kind: str  # "placeholder", "get_attr", "call_function", "call_method" or "call_module"
    target: str  # as printed: "torch.ops.aten.add.Tensor"; "operator.getitem" for x[0]; a method's or attribute's name
    args: tuple[Any, ...] = ()  # literals, lists, tuples, dicts, Ref, Raw and Call
    kwargs: dict[str, Any] = field(default_factory=dict)
    annotation: str | None = None  # "f32[8][1]cpu" or "Sym(s0)"
    source: Source | None = None
    line: int = 0  # in the text, from 1
    inputs: list[str] = field(init=False)  # the nodes that it uses, each once
    op: str = field(init=False)  # the target without its namespace and overload: "add"

    def __post_init__(self) -> None:
        self.inputs = list(dict.fromkeys(refs_in([*self.args, *self.kwargs.values()])))
        parts = self.target.split(".")
        self.op = parts[3] if self.target.startswith("torch.ops.") and len(parts) > 3 else parts[-1]

    @property
    def tensor(self) -> TensorType | None:
        return parse_tensor_type(self.annotation) if self.annotation else None


@dataclass(eq=False)
class FxGraph:
    name: str
    nodes: dict[str, Node] = field(default_factory=dict)  # in order, placeholders too
    outputs: Any = None  # what it returns, in the form of an argument
    subgraphs: dict[str, FxGraph] = field(default_factory=dict)  # by the target of their get_attr node

    def walk(self, path: str = "") -> Iterator[tuple[str, FxGraph]]:
        """This graph under "", then those inside it under paths such as "true_graph_0.body_graph_0"."""
        yield path, self
        for name, subgraph in self.subgraphs.items():
            yield from subgraph.walk(f"{path}.{name}" if path else name)


def parse_graph(text: str) -> FxGraph:
    """Raises ParseError."""
    names = [match[2] for match in _CLASS.finditer(text)]
    numbers = iter(range(len(names)))
    code = _FREED.sub("", _CLASS.sub(lambda match: f"{match[1]}class _{next(numbers)}:", text))
    try:
        try:
            tree = parse_python(code)
        except SyntaxError:
            tree = parse_python(_REPR.sub(_quote_repr, code))
        top = next((item for item in tree.body if isinstance(item, ast.ClassDef)), None)
        graph = _read_module(top or tree, {f"_{n}": name for n, name in enumerate(names)}, _sources(text))
    except SyntaxError as error:
        raise ParseError(f"the FX graph is not valid Python at line {error.lineno or 1}") from error
    except (RecursionError, ValueError) as error:
        raise ParseError("the FX graph holds an expression that is too large") from error
    return graph


def _quote_repr(match: re.Match[str]) -> str:
    return repr(re.sub(" at 0x[0-9a-fA-F]+", "", match[1])) if match[1] else match[0]


def _sources(text: str) -> list[Source | None]:
    """By line number: what the latest comment above says."""
    sources: list[Source | None] = [None]
    current = None
    for line in text.split("\n"):
        line = line.lstrip()
        if line.startswith(("#", "def ")):
            if source := next(source_comments(line), None):
                current = source
            elif "No stacktrace found" in line or line.startswith("def "):
                current = None
        sources.append(current)
    return sources


def _read_module(module: ast.ClassDef | ast.Module, names: dict[str, str], sources: list[Source | None]) -> FxGraph:
    forward = next((item for item in module.body if isinstance(item, ast.FunctionDef) and item.name == "forward"), None)
    if forward is None:
        raise ParseError("the text holds no FX graph")
    graph = _Reader(names.get(getattr(module, "name", ""), ""), sources).read(forward)
    for item in module.body:
        if isinstance(item, ast.ClassDef):
            subgraph = _read_module(item, names, sources)
            graph.subgraphs[subgraph.name] = subgraph
    for node in [node for node in graph.nodes.values() if node.op == "control_deps"]:
        _unwrap(node, graph)
    return graph


def _unwrap(wrapper: Node, graph: FxGraph) -> None:
    """Overlap scheduling pins an op's place by moving it into a subgraph of its own. This moves it back."""
    holder = graph.nodes.get(wrapper.args[1].name) if wrapper.args[1:] and isinstance(wrapper.args[1], Ref) else None
    subgraph = graph.subgraphs.get(holder.target) if holder else None
    if not holder or not subgraph or subgraph.subgraphs or not subgraph.nodes:
        return
    *parameters, op = subgraph.nodes.values()
    given = wrapper.args[2:]
    if subgraph.outputs != Ref(op.name) or [node.kind for node in parameters] != ["placeholder"] * len(given):
        return
    values = {node.name: value for node, value in zip(parameters, given, strict=True)}
    args, kwargs = with_refs_replaced(op.args, values), with_refs_replaced(op.kwargs, values)
    graph.nodes[wrapper.name] = replace(wrapper, kind=op.kind, target=op.target, args=args, kwargs=kwargs)
    del graph.nodes[holder.name], graph.subgraphs[holder.target]


class _Reader:
    def __init__(self, name: str, sources: list[Source | None]) -> None:
        self.graph = FxGraph(name)
        self.nodes = self.graph.nodes
        self.sources = sources
        # Names that stand for a value and are no node: the list of a boxed call.
        self.aliases: dict[str, Any] = {}

    def read(self, forward: ast.FunctionDef) -> FxGraph:
        for parameter in forward.args.args:
            if parameter.arg != "self":
                self.add_placeholder(parameter.arg, parameter.annotation, parameter.lineno)
        self.read_block(forward.body)
        return self.graph

    def read_block(self, block: list[ast.stmt]) -> None:
        changed: ast.stmt | None = None
        for statement in block:
            match statement:
                case ast.AnnAssign(target=ast.Name(id=name), value=None):
                    self.add_placeholder(name, statement.annotation, statement.lineno)
                case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                    self.assign(name, value, statement.annotation, changed)
                case ast.Assign(targets=[ast.Name(id=name)], value=value):
                    self.assign(name, value, None, changed)
                case ast.Assign(targets=[ast.Tuple(elts=targets)], value=value):
                    self.unpack(targets, value)
                case ast.With(body=body):
                    self.read_block(body)
                case ast.Return(value=ast.Call(args=[value, *_])) | ast.Return(value=ast.expr() as value):
                    self.graph.outputs = self.value(value)
            # An in-place operator is printed as two statements: `x += y;  iadd = x`.
            changed = statement

    def add_placeholder(self, name: str, annotation: ast.expr | None, line: int) -> None:
        self.nodes[name] = Node(name, "placeholder", name, annotation=_annotation(annotation), line=line)

    def unpack(self, targets: list[ast.expr], packed: ast.expr) -> None:
        """The real inputs come out of `tree_flatten_spec([primals, tangents], ...)`."""
        names = [target.id for target in targets if isinstance(target, ast.Name)]
        for name in set(refs_in(self.value(packed))) - set(names):
            del self.nodes[name]
        for name in names:
            if name not in self.nodes:
                self.add_placeholder(name, None, packed.lineno)

    def assign(self, name: str, value: ast.expr, annotation: ast.expr | None, previous: ast.stmt | None) -> None:
        if isinstance(value, ast.Constant) and value.value is None:
            return
        if isinstance(value, ast.List | ast.Tuple):
            self.aliases[name] = self.value(value)
            return
        if isinstance(value, ast.Name) and value.id in self.nodes:
            if in_place := self.in_place(previous):
                target, operands = in_place
                node = Node(name, "call_function", target, tuple(map(self.value, operands)))
            else:
                self.rename_placeholder(value.id, name)
                return
        else:
            node = Node(name, *self.operation(value))
        node.annotation, node.source, node.line = _annotation(annotation), self.sources[value.lineno], value.lineno
        self.nodes[name] = node

    def rename_placeholder(self, old: str, new: str) -> None:
        """Dynamo prints `l_x_ = L_x_`: the node's name, then the parameter's."""
        if self.nodes[old].kind == "placeholder" and new not in self.nodes:
            self.nodes[new] = self.nodes.pop(old)
            self.nodes[new].name = new
            self.aliases[old] = Ref(new)
        else:
            self.aliases[new] = Ref(old)

    @staticmethod
    def in_place(statement: ast.stmt | None) -> tuple[str, list[ast.expr]] | None:
        match statement:
            case ast.AugAssign(target=target, op=op, value=value):
                return _operator(op).replace(".", ".i").rstrip("_"), [target, value]
            case ast.Assign(targets=[ast.Subscript(value=target, slice=index)], value=value):
                return "operator.setitem", [target, index, value]
        return None

    def operation(self, value: ast.expr) -> tuple[str, str, tuple[Any, ...], dict[str, Any]]:
        """Kind, target, args and kwargs."""
        match value:
            case ast.Call(func=ast.Name(id="getattr")) | ast.Attribute() if path := _own_attribute(value):
                return "get_attr", path, (), {}
            case ast.Call(func=function):
                args, kwargs = self.arguments(value)
                if isinstance(function, ast.Attribute) and isinstance(owner := self.owner(function), Ref):
                    return "call_method", function.attr, (owner, *args), kwargs
                if path := _own_attribute(function):
                    return "call_module", path, args, kwargs
                return "call_function", dotted_name(function) or ast.unparse(function), args, kwargs
            case ast.Attribute(value=base, attr=attribute):
                return "call_function", "getattr", (self.value(base), attribute), {}
            case ast.Subscript(value=left, slice=right):
                return "call_function", "operator.getitem", (self.value(left), self.value(right)), {}
            case ast.BinOp(left=left, op=op, right=right):
                return "call_function", _operator(op), (self.value(left), self.value(right)), {}
            case ast.Compare(left=left, ops=[comparison], comparators=[right]):
                return "call_function", _operator(comparison), (self.value(left), self.value(right)), {}
            case ast.UnaryOp(op=sign, operand=operand):
                return "call_function", _operator(sign), (self.value(operand),), {}
        return "call_function", "constant", (self.value(value),), {}

    def owner(self, method: ast.Attribute) -> Any:
        return self.value(method.value) if isinstance(method.value, ast.Name) else None

    def arguments(self, call: ast.Call) -> tuple[tuple[Any, ...], dict[str, Any]]:
        kwargs: dict[str, Any] = {}
        for keyword in call.keywords:
            value = self.value(keyword.value)
            kwargs |= value if keyword.arg is None and isinstance(value, dict) else {keyword.arg or "**": value}
        return tuple([self.value(arg) for arg in call.args]), kwargs

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=constant):
                return constant
            case ast.Name(id=name):
                return Ref(name) if name in self.nodes else self.aliases.get(name, Raw(name))
            case ast.List(elts=items):
                return [self.value(item) for item in items]
            case ast.Tuple(elts=items):
                return tuple([self.value(item) for item in items])
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
                return -number
            case ast.Dict(keys=keys, values=values):
                return {_key(key): self.value(item) for key, item in zip(keys, values, strict=True)}
            case ast.Call(func=function):
                return Call(dotted_name(function) or ast.unparse(function), *self.arguments(node))
        return Raw(dotted_name(node) or ast.unparse(node))


def _key(node: ast.expr | None) -> Any:
    return node.value if isinstance(node, ast.Constant) else node and ast.unparse(node)


def _operator(op: ast.AST) -> str:
    name = type(op).__name__
    return f"operator.{_OPERATORS.get(name, name.lower())}"


def _annotation(node: ast.expr | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _own_attribute(node: ast.expr) -> str | None:
    """The path of `self.a.b` or `getattr(self.a, "0")`."""
    parts: list[str] = []
    while True:
        match node:
            case ast.Attribute(value=owner, attr=name):
                pass
            case ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value=str() as name)]):
                pass
            case _:
                return ".".join(reversed(parts)) if isinstance(node, ast.Name) and node.id == "self" else None
        parts.append(name)
        node = owner
