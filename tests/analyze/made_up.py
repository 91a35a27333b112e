"""Traces made up from a few words, for the many orders and timings that real jobs would take hours to cover.

A rank's script is a list of words:

    encode          an inference graph          block>  block<    a forward and a backward graph
    encode#tanh     the same function with another op; `#8` or `#s0` gives another size, `#f16` another dtype
    sync@0          a graph with an all_reduce on process group 0; `gather@1` has an all_gather
    +200            200 ms outside any graph    encode+200        200 ms more inside it
    |               an eager collective         .                 graphtrace.step()
    sync@0?         never returned              encode!           raised

A last word tells how the rank ended if it did not exit normally: `KILLED:4` is 4 s later, `ValueError:0` at once.
"""

import hashlib
import re
import zlib
from dataclasses import replace

import numpy as np

import graphtrace
from graphtrace.analyze.analysis import Analysis
from graphtrace.model import Compile, CompileId, Dump, Executions, Gap, Graph, Mark, Process, Rank, Span, Trace
from graphtrace.schema import OPEN, RAISED, RETURNED

MS = 10**6
EPOCH = 1_700_000_000 * 10**9
WORD = re.compile(r"(?P<graph>(?P<function>\w+)(?P<way>[<>]?)(#(?P<variant>\w+))?(@(?P<group>\w+))?)(\+(?P<ms>\d+))?")


def graph_text(function, variant, group, device):
    size = variant if variant and variant.lstrip("s").isdigit() else 4
    tensor = f'"{variant if variant == "f16" else "f32"}[{size}][1]{device}"'
    op = variant if variant and variant.isalpha() else "relu"
    lines = [f"# File: /job/train.py:7 in {function}, code: ...", f"y: {tensor} = torch.ops.aten.{op}.default(x)"]
    if group:
        call = "all_gather_into_tensor.default(y, 2" if "gather" in function else "all_reduce.default(y, 'sum'"
        lines.append(f"z: {tensor} = torch.ops._c10d_functional.{call}, '{group}')")
        if "unwaited" not in function:
            lines.append(f"w: {tensor} = torch.ops._c10d_functional.wait_tensor.default(z)")
    lines.append(f"return ({'w' if group and 'unwaited' not in function else 'y'},)")
    body = "".join(f"        {line}\n" for line in lines)
    return f"class GraphModule(torch.nn.Module):\n    def forward(self, x: {tensor}):\n{body}"


def dump_of(kind, text):
    return Dump(kind, kind, hashlib.md5(text.encode()).hexdigest(), len(text), text.encode)


def make_graph(word, number, device):
    function, way, variant, group = word.group("function", "way", "variant", "group")
    return Graph(
        f"graph_{number}",
        CompileId(number, 0),
        {">": "forward", "<": "backward", "": "inference"}[way],
        function,
        "/job/train.py",
        zlib.crc32(function.encode()) % 900,
        devices=(device,),
        dumps={"post_grad_graph": dump_of("post_grad_graph", graph_text(function, variant, group, device))},
    )


class Runner:
    """Plays one rank's script, pausing wherever it has to wait for the others."""

    def __init__(self, words, device):
        self.words, self.device = list(words), device
        self.ending = self.words.pop() if self.words and ":" in self.words[-1] else None
        self.now, self.graphs, self.rows, self.marks = 0, {}, [], []

    def play(self):
        for text in self.words:
            if text == "|":
                yield
            elif text == ".":
                self.marks.append((self.now, len(self.rows)))
            elif text[0] == "+":
                self.now += int(float(text) * MS)
            else:
                yield from self.execute(WORD.match(text), {"?": OPEN, "!": RAISED}.get(text[-1], RETURNED))

    def execute(self, word, outcome):
        if word["graph"] not in self.graphs:
            self.graphs[word["graph"]] = (len(self.graphs), make_graph(word, len(self.graphs), self.device))
        start = self.now = self.now + MS // 10
        self.now += MS * (1 + int(word["ms"] or 0))
        if word["group"] and outcome == RETURNED and self.device == "cpu":
            yield
        self.rows.append((self.graphs[word["graph"]][0], start, -1 if outcome == OPEN else self.now - start, outcome))

    def rank(self, number, clock):
        graphs = [graph for _, graph in self.graphs.values()]
        index, start, duration, outcome = np.array(self.rows, np.int64).reshape(-1, 4).T
        columns = index.astype(np.int32), start + clock, duration, outcome.astype(np.uint8), np.ones_like(start)
        how, _, seconds = (self.ending or ":0").partition(":")
        seen = clock + self.now + int(float(seconds) * 1000 * MS)
        error = how if how not in ("", "KILLED") else None
        process = Process(number + 1, (), True, how != "KILLED", clock, seen, "elsewhere", "train.py", error=error)
        marks = [Mark("step", clock + time, index) for time, index in self.marks]
        return Rank(number, [], graphs, Executions(graphs, *columns), "graphtrace", [], marks, processes=[process])


def made_up(*scripts, device="cpu"):
    """One script a rank, as a string or a list of words. Each rank's clock is minutes off the next one's."""
    runners = [Runner(script.split() if isinstance(script, str) else script, device) for script in scripts]
    playing = {runner: runner.play() for runner in runners}
    while playing:
        playing = {runner: play for runner, play in playing.items() if next(play, "end") != "end"}
        together = max((runner.now for runner in playing), default=0)
        for runner in playing:
            runner.now = together
    ranks = {n: runner.rank(n, EPOCH + (-1) ** n * n * 180_000 * MS) for n, runner in enumerate(runners)}
    return Trace(ranks, world_size=len(ranks))


def compiled(trace, event=lambda graph, number: None):
    """Gives each graph a compile just before its first execution, with the event that `event` makes for it."""
    for rank in trace.ranks.values():
        starts = {execution.graph: execution.start_ns for execution in reversed(list(rank.executions))}
        for number, graph in enumerate(rank.graphs):
            start, happened = starts[graph] - 2000, event(graph, number)
            graph.compile = Compile(CompileId(number, 0), graph.function, graph.filename, graph.line, status="ok")
            graph.compile.start_ns, graph.compile.spans = start, [Span("compile", start, 1000)]
            graph.compile.events, graph.compile.graphs = [happened] if happened else [], [graph]
            rank.compiles.append(graph.compile)
    return trace


def lose(trace, number, first, end):
    """Takes these executions out of a rank's record, with the marks among them, and leaves a gap."""
    rank = trace.ranks[number]
    old, lost = rank.executions, np.arange(first, end)
    columns = old.graph_index, old.start_ns, old.duration_ns, old.outcome_index, old.thread
    rank.executions = Executions(old.graphs, *(np.delete(column, lost) for column in columns))
    later = [replace(mark, index=mark.index - len(lost)) for mark in rank.step_marks if mark.index >= end]
    rank.step_marks = [mark for mark in rank.step_marks if mark.index <= first] + later
    rank.gaps.append(Gap(first, len(lost)))
    return trace


def loop(step, count, **odd):
    """`count` times `step`, but `s3="..."` in step 3."""
    return "".join(f" {odd.get(f's{number}', step)} " for number in range(count))


def findings(*scripts, **options):
    return graphtrace.diagnose(made_up(*scripts, **options)).findings


def brief(finding):
    return finding.kind, finding.severity, finding.ranks, finding.step


def step_sizes(trace, rank=0):
    """The warm-up's executions, then each step's."""
    steps = Analysis(trace).steps[rank]
    return steps.warm_up, (steps.end - steps.first).tolist()
