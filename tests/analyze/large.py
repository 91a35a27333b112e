"""Made-up traces that are large in one respect, by name. Each takes its size."""

from graphtrace.model import CompileEvent, Frame
from tests.analyze.made_up import compiled, made_up


def event_of(kind):
    return lambda graph, number: CompileEvent(kind, f"x == {number}", "", Frame("/job/train.py", number, "f", "f(x)"))


def each(word, size):
    return " ".join(word.replace("N", str(number)) for number in range(size))


LARGE = {
    "recompiles": lambda n: compiled(made_up(each("f#N g g", n)), event_of("recompile")),
    "recompiles in marked steps": lambda n: compiled(made_up(each(". f#N g", n)), event_of("recompile")),
    "recompiles while training": lambda n: compiled(made_up(*[each("f>#N f<#N sync@0", n)] * 2), event_of("recompile")),
    "functions that recompile": lambda n: compiled(
        made_up(each("fN> fN<", n) + " " + each("fN>#8 fN<#8", n)), event_of("recompile")
    ),
    "functions at the limit": lambda n: compiled(made_up(f"{each('fN', n)} " * 3), event_of("recompile-limit")),
    "breaks": lambda n: compiled(made_up(f"{each('fN', n)} " * 3), event_of("graph-break")),
    "breaks while training": lambda n: compiled(
        made_up(*[f"{each('fN>', n)} {each('fN<', n)} " * 4] * 2), event_of("graph-break")
    ),
    "failures": lambda n: compiled(made_up(each("fN", n)), event_of("failure")),
    "functions that differ": lambda n: made_up(f"{each('fN', n)} " * 3, f"{each('fN#tanh', n)} " * 3),
    "functions with other shapes": lambda n: made_up(f"{each('fN', n)} " * 3, f"{each('fN#8', n)} " * 3),
    "functions of one rank": lambda n: made_up(f"{each('fN', n)} " * 3, f"{each('fN gN', n)} " * 3),
    "functions that raise": lambda n: made_up(f"{each('fN!', n)} " * 3),
    "process groups": lambda n: made_up(*[f"{each('syncN@N', n)} " * 3] * 2),
    "ranks": lambda n: compiled(made_up(*["f> f< sync@0 " * 5 + "sync@0? KILLED:9"] * n), event_of("recompile")),
    "ranks with their own shapes": lambda n: made_up(*(f"f#{rank} sync@0 " * 5 for rank in range(n))),
    "ranks with their own functions": lambda n: made_up(*(f"f{rank} g{rank} " * 4 for rank in range(n))),
}
