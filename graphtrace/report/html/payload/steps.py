"""What a rank's steps ran, and how the ranks compare step by step."""

from __future__ import annotations

from typing import Literal, TypedDict

from graphtrace.report.html.payload.graphs import GraphOutline

HeatMeasure = Literal["work", "waiting", "anywhere", "between", "graphs"]


class Repeat(TypedDict):
    times: int
    sequence: list[int | Repeat]


class Surplus(TypedDict):
    graph: int
    times: int


class StepPattern(TypedDict):
    """Steps that ran the same functions in the same order. Graphs are given by position among the rank's."""

    example: int
    count: int
    steps: str  # such as "0-3, 7, …"
    calls: int
    sequence: list[int | Repeat]
    cut: bool  # whether `sequence` is only the beginning
    adds: list[Surplus]  # against the usual step
    lacks: list[Surplus]


class StepPart(TypedDict):
    kind: str  # as in analyze/steps/breakdown/parts.py
    name: str
    duration: int
    graph: GraphOutline | None


class UsualStep(TypedDict):
    rank: int
    duration: int
    steps: int  # how many it is the median of
    launch: bool
    parts: list[StepPart]


class StepSummary(TypedDict):
    count: int
    source: Literal["step()", "optimizer", "loader", "order"]
    warmUp: int
    usual: StepPattern | None
    others: list[StepPattern]
    morePatterns: int
    time: UsualStep | None  # only on the leading ranks


class HeatCells(TypedDict):
    """By row and column: the slowest rank of a cell, its slowest step, and how much longer it took a step."""

    measure: HeatMeasure
    rank: list[list[int]]
    step: list[list[int]]
    excess: list[list[int]]  # over the median rank, or for "waiting" over 0; -1 where no rank has those steps


class HeatMark(TypedDict):
    """A cell in which a rank ran something else than the others, or at which a finding blames it."""

    row: int
    column: int
    rank: int
    step: int
    kind: str  # of the finding
    severity: str


class HeatMapData(TypedDict):
    ranks: list[int]
    ranksPerRow: int
    firstStep: int
    endStep: int
    stepsPerColumn: int
    marks: list[HeatMark]
    darkest: int  # the excess that gives the full colour
    cells: list[HeatCells]  # the one to show first comes first; none without times
