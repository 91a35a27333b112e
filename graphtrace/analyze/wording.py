"""The phrases that findings share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from graphtrace._text import base_name, number_ranges, ranks
from graphtrace.ir.summary import Collective
from graphtrace.model import Compile, Frame, Graph, Trace

CACHE_VERBS = {"hit": "hit", "miss": "missed", "bypass": "bypassed"}


def place(filename: str | None, line: int | None) -> str:
    return "" if not filename else f"{base_name(filename)}{'' if line is None else f':{line}'}"


def with_notes(text: str, *notes: str) -> str:
    return f"{text} ({', '.join(filter(None, notes))})" if any(notes) else text


def with_reason(text: str, reason: str) -> str:
    return f"{text}: {reason}" if reason else text


def graph_name(graph: Graph) -> str:
    if graph.kind != "backward":
        return graph.label
    # "forward backward" would read as two graphs.
    return f"backward of {graph.label}" if "forward" in graph.label else f"{graph.label} backward"


def graph_phrase(graph: Graph) -> str:
    """Such as "sync_loss (all_reduce, train.py:26)"."""
    ops = dict.fromkeys(collective.op for collective in graph.collectives)
    return with_notes(graph_name(graph), " + ".join(ops), place(graph.filename, graph.line))


def graphs_phrase(graphs: Sequence[Graph], joint: str = "and") -> str:
    counts = Counter(map(graph_phrase, graphs))
    return listing([text if count == 1 else f"{text} × {count:,}" for text, count in counts.items()], joint)


def slot_phrase(before: Graph, graph: Graph, inside: bool) -> str:
    """Where time went: inside a graph, or on the way to it."""
    if inside:
        return f"inside {graph_phrase(graph)}"
    return f"outside any graph, between {graph_phrase(before)} and {graph_phrase(graph)}"


def compile_phrase(entry: Compile) -> str:
    return with_notes(entry.label or f"frame {entry.compile_id}", place(entry.filename, entry.line))


def frame_phrase(frame: Frame) -> str:
    return with_notes(frame.function, str(frame)) if frame.function else str(frame)


def tensor_phrase(dtype: str | None, shape: Sequence[int | str] | None) -> str:
    return (dtype or "") + ("" if shape is None else f"[{', '.join(map(str, shape))}]")


def collective_phrase(collective: Collective) -> str:
    root = "" if collective.root is None else f"root {collective.root}"
    text = with_notes(collective.op, collective.reduce_op or "", root)
    tensor = tensor_phrase(collective.dtype, collective.shape)
    return f"{text} of {tensor}" if tensor else text


def listing(items: Sequence[str], joint: str = "and", most: int = 4) -> str:
    shown = list(items) if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1:,} more"]
    return f"{', '.join(shown[:-1])} {joint} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def chain(names: Iterable[str], most: int = 12) -> str:
    """Calls in order, such as "embed → block × 12 → head"."""
    runs = [(name, len(list(run))) for name, run in groupby(names)]
    shown = [name if length == 1 else f"{name} × {length:,}" for name, length in runs[:most]]
    rest = sum(length for _, length in runs[most:])
    return " → ".join([*shown, f"{rest:,} more"] if rest else shown) or "no graph"


def collective_place(graph: Graph, collective: Collective) -> str:
    """The graph's dump names only the innermost frame, which is usually PyTorch's own wrapper."""
    own = collective.filename and not Frame(collective.filename, collective.line).in_torch
    where = place(collective.filename, collective.line) if own else place(graph.filename, graph.line)
    return with_notes(graph_name(graph), where)


def steps_phrase(steps: Iterable[int]) -> str:
    distinct = set(steps)
    return f"step{'' if len(distinct) == 1 else 's'} {number_ranges(distinct, 8)}"


def at_step(step: int | None) -> str:
    """With a leading space; empty if the step is unknown."""
    return "" if step is None else f" at step {step}"


def on_ranks(trace: Trace, numbers: Collection[int]) -> str:
    """With a leading space; empty if it happened everywhere."""
    return "" if len(numbers) == len(trace.ranks) else f" on {ranks(numbers)} only"


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def sentence(text: str) -> str:
    """For text that starts with a word of ours: a function's name keeps its case."""
    text = text.strip()
    return f"{text[0].upper()}{text[1:]}."


def functions_of(things: Iterable[Graph | Compile]) -> list[str]:
    return list(dict.fromkeys(thing.function for thing in things if thing.function))
