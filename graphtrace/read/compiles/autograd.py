"""Why compiled autograd compiled a backward pass again. PyTorch logs no reason, so its graphs are compared."""

import re
from dataclasses import dataclass

from graphtrace.model import Compile, CompileEvent, CompileId
from graphtrace.read.compiles.frames import innermost_user_frame
from graphtrace.read.compiles.naming import EarlierCompiles

_NODE = re.compile(r"code: (\S+?)(\d*) \(NodeCall (\d+)\)")
_FIRST_GRADIENT = re.compile(r"accumulate_grad\(\w+, None,")
_COMPILED_FORWARD = "CompiledFunctionBackward"


@dataclass(frozen=True)
class _Pass:
    nodes: tuple[str, ...]
    forwards: tuple[str, ...]  # the numbers of the compiled graphs whose backward it holds
    first_gradients: int  # how many parameters had no gradient yet
    varying_sizes: int


def autograd_recompile(compile: Compile, earlier: EarlierCompiles) -> CompileEvent | None:
    """For the frame of a new autograd graph, if the same line has had a backward pass compiled before."""
    compile_id = compile.compile_id
    is_a_pass = compile.stack and compile.stack[-1].filename.startswith("<eval_with_key>")
    if compile_id.compiled_autograd_id is None or compile_id.frame_compile_id != 0 or not is_a_pass:
        return None
    caller = innermost_user_frame(compile.stack)
    before = earlier.backward_passes[caller]
    if before and before[-1].compile_id.compiled_autograd_id == compile_id.compiled_autograd_id:
        return None
    before.append(compile)
    if len(before) == 1:
        return None
    new = _pass_of(compile, earlier)
    olds = [old for each in before[-9:-1] if (old := _pass_of(each, earlier))]
    reason = "PyTorch logged no reason"
    if new and olds:
        reason = _difference(min(reversed(olds), key=lambda old: _distance(old, new)), new) or reason
    return CompileEvent("recompile", reason, reason, caller, (), compile.start_ns)


def _pass_of(compile: Compile, earlier: EarlierCompiles) -> _Pass | None:
    capture = earlier.latest_by_id.get(CompileId(None, None, compile.compile_id.compiled_autograd_id))
    if capture is None or "compiled_autograd_graph" not in capture.dumps:
        return None
    text = capture.dumps["compiled_autograd_graph"].text
    nodes = sorted(set(_NODE.findall(text)), key=lambda node: int(node[2][:9]))
    forwards = tuple(number for name, number, _ in nodes if name == _COMPILED_FORWARD)
    return _Pass(tuple(node[0] for node in nodes), forwards, len(_FIRST_GRADIENT.findall(text)), text.count("sizes["))


def _distance(old: _Pass, new: _Pass) -> tuple[bool, ...]:
    return old.nodes != new.nodes, old.forwards != new.forwards, old.first_gradients != new.first_gradients


def _difference(old: _Pass, new: _Pass) -> str | None:
    if old.nodes != new.nodes:
        return f"the autograd graph has other nodes, {len(new.nodes):,} where it had {len(old.nodes):,}"
    if old.forwards != new.forwards:
        return "the forward pass ran another graph"
    if old.first_gradients != new.first_gradients:
        was, now = ("None", "a tensor") if old.first_gradients > new.first_gradients else ("a tensor", "None")
        return f"the parameters' .grad was {was} and is now {now}"
    return "the sizes in the backward pass changed" if old.varying_sizes != new.varying_sizes else None
