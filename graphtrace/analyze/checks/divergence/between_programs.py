"""Ranks whose usual steps differ, as those of pipeline stages do."""

from __future__ import annotations

from collections.abc import Iterator

from graphtrace._text import ranks
from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.checks.divergence.within_a_program import FIX
from graphtrace.analyze.finding import Finding, spot_at
from graphtrace.analyze.ranks.programs import Program
from graphtrace.analyze.steps.alphabet import common_prefix
from graphtrace.analyze.wording import chain, functions_of, graph_name, graphs_phrase, listing, sentence
from graphtrace.model import Graph

_MOST_PROGRAMS = 8
_MOST_GRAPHS_WITHOUT_STEPS = 50


def _usual_graphs(program: Program) -> list[Graph]:
    layout, rank = program.layout, program.reference.ranks[0]
    usual = layout.usual
    start, end = (0, _MOST_GRAPHS_WITHOUT_STEPS) if usual is None else (layout.first[usual], layout.end[usual])
    return [execution.graph for execution in rank.executions[int(start) : int(end)]]


def different_programs(analysis: Analysis) -> Iterator[Finding]:
    """Programs are not compared with each other, but that there are several is worth knowing."""
    # The few executions before an early gap do not show what a rank usually runs.
    known = [p for p in analysis.programs if len(p.layout) > 1 or not analysis.incomplete.issuperset(p.numbers)]
    programs = sorted(known, key=lambda program: -len(program.numbers))
    # Sends and receives show a pipeline, whose stages are meant to differ.
    if len(programs) < 2 or all(program.reference.sends_or_receives for program in programs):
        return
    steps = [_usual_graphs(program) for program in programs[:_MOST_PROGRAMS]]
    first, second = (program.reference for program in programs[:2])
    index = common_prefix(first.text, second.text)
    stages = first.counts.keys() != second.counts.keys() or bool(first.counts.keys() & analysis.alphabet.backward)
    majority = 2 * len(programs[0].numbers) > sum(len(program.numbers) for program in programs)
    phrases = [graphs_phrase(step, "then") for step in steps]
    if len(set(phrases)) < len(phrases):
        phrases = [chain(map(graph_name, step)) for step in steps]
    parts = [f"{ranks(program.numbers)} ran {phrase}" for program, phrase in zip(programs, phrases, strict=False)]
    opening = "the usual step differs between ranks" + (", as it does between pipeline stages" if stages else "")
    yield Finding(
        "divergence",
        "info" if stages else "warning",
        sentence(f"{opening}: {listing(parts, 'but', 3)}"),
        sorted(number for program in programs[1:] for number in program.numbers) if majority and not stages else [],
        analysis.step_at(second.numbers[0], index),
        index,
        functions_of(graph for step in steps for graph in step),
        parts if len(parts) > 3 else [],
        None if stages else FIX,
        spot_at(second.ranks[0], index),
    )
