"""Format-2 traces from a few words a rank, played by simulated.py. The words are those of made_up.py, and:

    T  V        a fetch from one of two loaders      T!        the empty fetch that ends a pass
    O  O1       the step of optimizer 0 or 1         S         GradScaler.update
    o0  o1      the parts of a compiled optimizer    |  ||     an all_reduce, a barrier
    T+200       any event, 200 ms longer             T?        it never ends, and the job is killed

A last word `KILLED` stops the rank there.
"""

import re
from dataclasses import dataclass

from graphtrace.analyze.analysis import Analysis
from graphtrace.schema import RAISED
from tests.analyze.simulated import simulate
from tests.analyze.simulated_actions import FOREVER, Action, Call, Fetch, Optimize, Run, Step, Work

WORD = re.compile(r"(?P<name>[\w|.]*)(?P<way>[<>!?]?)(\+(?P<ms>\d+))?")


@dataclass(frozen=True)
class Scale(Action):
    kind, name, series, ms, line = "span", "GradScaler.update", "scaler", 0.1, 65


def action(word):
    name, way, extra = WORD.fullmatch(word).group("name", "way", "ms")
    ms = FOREVER if way == "?" or name == "KILLED" else 0 if way == "!" else int(extra or 0) + bool(name)
    if name in ("", "KILLED"):
        return Work(ms)
    if name in ("T", "U", "V"):
        return Fetch(ms, line=ord(name))
    if re.fullmatch(r"O\d*", name):
        return Optimize(ms, int(name[1:] or 0))
    fixed = {"S": Scale(), ".": Step(), "|": Call(), "||": Call("barrier", line=66)}
    return fixed.get(name) or Run(name, ms, {">": "forward", "<": "backward"}.get(way, "inference"))


def scripted(*scripts, **options):
    actions = [[action(word) for word in script.split()] for script in scripts]
    trace = simulate(actions.__getitem__, len(scripts), **{"jitter": 0, "wait_s": 0.5} | options)
    for rank in trace.ranks.values():
        fetches = rank.timeline.rows_of("loader")
        rank.timeline.outcome_index[fetches[rank.timeline.duration_ns[fetches] == 0]] = RAISED
        for graph in rank.graphs:
            if re.fullmatch(r"o\d", graph.function):
                graph.optimizer, graph.optimizer_part = "AdamW", int(graph.function[1])
    return trace


def places(trace, rank=0):
    """The step of each event, as in "- 0 0 0+ 1": `-` has none, and `0+` lies after step 0."""
    analysis = Analysis(trace)
    found = (analysis.place_of_row(rank, row) for row in range(len(trace.ranks[rank].timeline)))
    return " ".join("-" if place is None else f"{place.step}{'+' * place.after}" for place in found)


def counted(script):
    return str(Analysis(scripted(script)).step_count)
