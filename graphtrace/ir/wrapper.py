"""Follows the `call` function of Inductor's output code, statement by statement, without running it."""

from __future__ import annotations

import ast
import re
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, repeat

from graphtrace.ir.calls import Buffer, KernelCall, Program
from graphtrace.ir.collectives import collective_kind, is_wait
from graphtrace.ir.definitions import Definition, Parameter, find_definitions
from graphtrace.ir.examples import find_examples
from graphtrace.ir.memory import Results, Storage, Tensor, Value, either, settled, tensors_in
from graphtrace.ir.sizes import UNKNOWN_DTYPE, stated_dtype, stated_type
from graphtrace.ir.syntax import ParseError, dotted_name, parse_python

_MOST_STATEMENTS = 2_000_000
_ALLOCATOR = re.compile(r"(tracked_)?empty(_strided\w*)?|alloc_from_pool")
_REUSES = ("# reuse", "# alloc")
_VIEWERS = ("reinterpret_tensor", "as_strided")
_OP_NAMESPACES = ("extern_kernels.", "torch.ops.", "aten.", "inductor_ops.", "_quantized.")
_WORKING_METHODS = ("copy_", "zero_", "fill_", "clone", "sum", "amax", "amin", "prod", "to")
_SYMBOL = re.compile(r"(s|u|zf|zuf)\d+(_\w+)?")
_HANDLE = re.compile(r"\[Provenance debug handles\] (\S+)")

# By subgraph and function: for each call in turn, the names of the buffers that it changes in place.
Mutations = Mapping[tuple[str, str], list[list[str]]]
USERS_KERNEL = "UserDefinedTritonKernel"  # Inductor's name for them all, which stands for the function


def parse_output_code(text: str, mutations: Mutations | None = None) -> Program:
    """`mutations` tells what the code cannot: which arguments a custom op changes. Raises ParseError."""
    try:
        module = parse_python(text)
    except SyntaxError as error:
        raise _no_wrapper(text, f"is not valid Python at line {error.lineno or 1}") from error
    methods = [item for runner in module.body if isinstance(runner, ast.ClassDef) for item in runner.body]
    functions = {item.name: item for item in module.body + methods if isinstance(item, ast.FunctionDef)}
    if "call" not in functions:
        raise _no_wrapper(text, "has no `call` function")
    try:
        return _Interpreter(module, functions, text.split("\n"), mutations or {}).run()
    except (RecursionError, ValueError) as error:
        raise ParseError("its output code is nested too deeply") from error


def _no_wrapper(text: str, fault: str) -> ParseError:
    is_cpp = "cpp_wrapper_src" in text or text.lstrip().startswith(("#include", "//", "/*"))
    return ParseError(
        f"its output code {'is a C++ wrapper, and only Python wrappers can be read' if is_cpp else fault}"
    )


def _with_parameters(arguments: list[Value], definition: Definition) -> Iterable[tuple[Value, Parameter]]:
    """A call leaves out the constants of a user's kernel, wherever they stand."""
    tensors = [argument for argument in arguments if isinstance(argument, Tensor)]
    pointers = [parameter for parameter in definition.parameters if parameter.dtype]
    if definition.is_users and len(tensors) == len(pointers):
        return zip(tensors, pointers, strict=True)
    return zip(arguments, chain(definition.parameters, repeat(Parameter("", None, None))), strict=False)


@dataclass
class _Frame:
    subgraph: str = ""
    invocation: int = 0
    control: KernelCall | None = None
    variables: dict[str, Value] = field(default_factory=dict)
    mutations: dict[str, deque[list[str]]] = field(default_factory=dict)  # those that are still to come
    returned: Value = None


class _Interpreter:
    def __init__(
        self, module: ast.Module, functions: dict[str, ast.FunctionDef], lines: list[str], mutations: Mutations
    ) -> None:
        self.lines = lines
        self.mutations = mutations
        self.definitions = find_definitions(module, lines)
        self.functions = functions
        self.examples = find_examples(module, self.functions)
        self.constants: dict[str, Value] = {name: self.input(name) for name in self.examples.constants}
        self.program = Program(sizes=self.examples.symbols)
        self.frame = _Frame()
        self.invocations = 0
        self.statements = 0

    def run(self) -> Program:
        self.frame.variables["args"] = [self.input(name) for name in self.examples.inputs]
        self.block(self.functions["call"].body)
        returned = tensors_in(self.frame.returned)
        self.program.outputs = list(dict.fromkeys(buffer for tensor in returned for buffer in tensor.contents))
        return self.program

    def input(self, name: str) -> Value:
        return None if name in self.examples.scalars else Tensor.holding(Buffer(name, self.examples.types.get(name)))

    def block(self, statements: list[ast.stmt]) -> None:
        self.statements += len(statements)
        if self.statements > _MOST_STATEMENTS:
            raise ParseError("its output code is too long")
        for statement in statements:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if _SYMBOL.fullmatch(name):
                    self.scalar(name, value)
                case ast.Assign(targets=[target], value=value):
                    self.assign(target, self.value(value), self.lines[statement.lineno - 1].rstrip())
                case ast.Expr(value=value):
                    self.value(value)
                case ast.Return(value=ast.expr() as value):
                    self.frame.returned = self.argument(value)
                # Other branches only check a size, or deal with a loop that makes no turn.
                case ast.If() | ast.While() if any(map(self.callee, ast.walk(statement))):
                    self.branch(statement)
                case ast.With(body=body) | ast.Try(body=body) | ast.For(body=body):
                    self.block(body)

    def assign(self, target: ast.expr, value: Value, line: str) -> None:
        match target:
            case ast.Name(id=name):
                self.frame.variables[name] = self.named(value, name, line)
            case ast.Tuple(elts=targets):
                for position, item in enumerate(targets):
                    self.assign(item, self.item(value, position), "")
            case ast.Subscript(value=owner, slice=ast.Constant(value=int() as position)):
                if isinstance(items := self.value(owner), list) and position < len(items):
                    items[position] = value

    @staticmethod
    def named(value: Value, name: str, line: str) -> Value:
        if isinstance(value, Results):
            if line.endswith(_REUSES):
                return value.tensor().reused(name)
            value.name = name
            value.call.written_names.add(name)
        if not isinstance(value, Tensor):
            return value
        if line.endswith(_REUSES):
            return value.reused(name)
        for buffer in value.storage.contents:
            if not buffer.name and buffer.writer:  # a result that was viewed before it was given a name
                buffer.name = name
                buffer.writer.written_names.add(name)
        if line.endswith("# alias") and (value.unwritten or any(b.name != value.name for b in value.contents)):
            return value.part(name)
        return Tensor(value.storage, name, value.type)

    def scalar(self, symbol: str, value: ast.expr) -> None:
        """Reading a number out of a tensor is a call of its own, since it makes the host wait for the device."""
        for node in ast.walk(value):
            if isinstance(node, ast.Attribute) and node.attr == "item":
                if isinstance(source := self.argument(node.value), Tensor):
                    call = self.add_call("Tensor.item", "extern", node.lineno)
                    source.read_by(call)
                    self.frame.variables[symbol] = number = Tensor(Storage(), symbol, source.type)
                    number.written_by(call)
                return

    def branch(self, statement: ast.If | ast.While) -> None:
        frame, outer = self.frame, self.frame.control
        name = "while_loop" if isinstance(statement, ast.While) else "cond"
        frame.control = self.add_call(name, "control", statement.lineno)
        for tensor in tensors_in(self.argument(statement.test)):
            tensor.read_by(frame.control)
        before = frame.variables
        frame.variables = first = dict(before)
        self.block(statement.body)
        frame.variables = second = dict(before)
        self.block(statement.orelse)
        for name, value in first.items():
            if value is not second.get(name):
                second[name] = either(value, second.get(name))
        frame.control = outer

    def value(self, node: ast.expr) -> Value:
        match node:
            case ast.Name(id=name):
                return self.frame.variables.get(name) or self.constants.get(name)
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Dict(values=items):
                return [self.value(item) for item in items]
            case ast.Subscript(value=owner, slice=index):
                position = index.value if isinstance(index, ast.Constant) else None
                return self.item(self.value(owner), position if isinstance(position, int) else None)
            case ast.BinOp(left=ast.List(), right=ast.Constant(value=int() as length)):
                return [None] * min(length, len(self.lines))
            case ast.UnaryOp(operand=inner) | ast.Compare(left=inner):
                return self.value(inner)
            case ast.Call():
                return self.call(node)
        return None

    def item(self, value: Value, position: int | None) -> Value:
        if isinstance(value, list):
            return value[position] if position is not None and position < len(value) else None
        # A result can itself be a list, so it becomes a tensor only when it is used as one.
        return Results(value.call) if isinstance(value, Results) else value

    def argument(self, node: ast.expr) -> Value:
        """As `value`, where a tensor is expected."""
        return settled(self.value(node))

    def callee(self, node: ast.AST) -> str | None:
        """The subgraph or partition that this calls, if it is such a call."""
        match node:
            case ast.Call(func=ast.Name(id=name), args=[_]) if name in self.functions and name not in self.definitions:
                return name
            case ast.Call(func=ast.Subscript(value=ast.Attribute(attr="partitions"), slice=ast.Constant(value=number))):
                return f"partition_{number!r}" if f"partition_{number!r}" in self.functions else None
        return None

    def call(self, node: ast.Call) -> Value:
        name = dotted_name(node.func) or ""
        last = node.func.attr if isinstance(node.func, ast.Attribute) else name
        if callee := self.callee(node):
            return self.enter(callee, self.value(node.args[0]) if node.args else None)
        if definition := self.definitions.get(name.partition(".")[0]):
            self.generated(node, definition)
            return None
        if _ALLOCATOR.fullmatch(last) and not name.startswith(_OP_NAMESPACES):
            return Tensor(Storage(), "", stated_type(node))
        if name.startswith(_OP_NAMESPACES) and name != "aten.view.dtype":
            return self.extern(node, name, [])
        owner = self.argument(node.func.value) if isinstance(node.func, ast.Attribute) else None
        if isinstance(owner, Tensor):
            if last in _WORKING_METHODS:
                return self.extern(node, f"Tensor.{last}", [owner])
            return None if last in ("size", "stride") else owner
        return self.helper(node, last)

    def helper(self, node: ast.Call, name: str) -> Value:
        """An assertion, or a function that hands its first argument on."""
        first = self.argument(node.args[0]) if node.args else None
        if name == "assert_size_stride_grouped" and isinstance(first, list):
            columns = [argument.elts for argument in node.args if isinstance(argument, ast.Tuple)]
            for row in zip(*columns, strict=False):
                self.helper(ast.Call(node.func, list(row), []), "assert_size_stride")
        if not isinstance(first, Tensor):
            return None
        if name in ("assert_size_stride", "assert_tensor_metadata"):
            first.learn(stated_type(node))
        elif name in _VIEWERS:
            return first.viewed(stated_type(node))
        elif name == "dtype" and first.type and (dtype := stated_dtype(node.args)) != UNKNOWN_DTYPE:
            return first.viewed(replace(first.type, dtype=dtype))
        return first

    def enter(self, function: str, arguments: Value) -> Value:
        caller = self.frame
        if function.startswith("partition_"):
            self.frame = replace(caller, variables={}, returned=None)
        else:
            self.invocations += 1
            self.frame = _Frame(function, self.invocations, caller.control)
        self.frame.variables["args"] = arguments
        self.block(self.functions[function].body)
        returned, self.frame = self.frame.returned, caller
        return returned

    def add_call(self, name: str, kind: str, line: int) -> KernelCall:
        frame, calls = self.frame, self.program.calls
        call = KernelCall(len(calls), name, kind, line, frame.subgraph, frame.invocation, control=frame.control)
        # The comment can be a few lines up, but not above the call before.
        start = calls[-1].line if calls and calls[-1].line < line else 0
        above = "\n".join(self.lines[max(start, line - 8) : line])
        call.handle = next(reversed(_HANDLE.findall(above)), None)
        calls.append(call)
        return call

    def generated(self, node: ast.Call, definition: Definition) -> None:
        arguments = [self.argument(argument) for argument in node.args]
        call = self.add_call(definition.name, "generated", node.lineno)
        call.definition = definition
        changed_names = self.next_mutations(USERS_KERNEL) if definition.is_users else []
        written = []
        for argument, parameter in _with_parameters(arguments, definition):
            for tensor in tensors_in(argument):
                tensor.learn(None, parameter.dtype)
                role = parameter.role or ("out" if tensor.unwritten else "in")
                if role == "in" and not {tensor.name, *tensor.storage.names}.isdisjoint(changed_names):
                    role = "in_out"
                if role != "out":
                    tensor.read_by(call, in_place=role == "in_out")
                if role != "in":
                    written.append(tensor)
        for tensor in written:
            tensor.written_by(call)

    def extern(self, node: ast.Call, name: str, owner: list[Value]) -> Value:
        positional = owner + [self.argument(argument) for argument in node.args]
        named = {keyword.arg: self.argument(keyword.value) for keyword in node.keywords}
        kind = "wait" if is_wait(name) else "collective" if collective_kind(name) else "extern"
        call = self.add_call(name, kind, node.lineno)
        out = list(tensors_in(named.pop("out", None)))
        given = list(tensors_in([*positional, *named.values()]))
        in_place = kind == "wait" or (call.op.endswith("_") and not call.op.endswith("__"))
        changed = list(tensors_in(positional[:1])) if in_place else []
        changed_names = self.next_mutations(name)
        changed += [tensor for tensor in given if tensor.name in changed_names or not tensor.contents]
        for tensor in given:
            tensor.read_by(call)
        for buffer in call.reads:  # the result of a call inside this one's expression has no variable
            buffer.name = buffer.name or (buffer.writer.op if buffer.writer else "")
        for tensor in out + changed:
            tensor.written_by(call)
        return (out or changed)[0] if out or (in_place and len(changed) == 1) else Results(call)

    def next_mutations(self, function: str) -> list[str]:
        if function not in self.frame.mutations:
            self.frame.mutations[function] = deque(self.mutations.get((self.frame.subgraph, function), ()))
        coming = self.frame.mutations[function]
        return coming.popleft() if coming else []
