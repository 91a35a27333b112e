"""What a rank's steps ran, and how the ranks compare step by step."""

from __future__ import annotations

from typing import Literal, TypedDict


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


class StepShares(TypedDict):
    graphs: int
    between: int
    compiling: int


class StepSummary(TypedDict):
    count: int
    source: Literal["step()", "optimizer", "loader", "order"]
    warmUp: int
    usual: StepPattern | None
    others: list[StepPattern]
    morePatterns: int
    shares: StepShares | None
    median: int | None


class HeatCells(TypedDict):
    """By row and column: the slowest rank of a cell, and how much longer it took than the median rank."""

    rank: list[list[int]]
    excess: list[list[int]]  # -1 where no rank has those steps


class HeatTimes(TypedDict):
    usualStep: int
    between: HeatCells
    graphs: HeatCells


class OddCell(TypedDict):
    """A cell in which a rank ran something else than the others."""

    row: int
    column: int
    rank: int
    step: int


class HeatMapData(TypedDict):
    ranks: list[int]
    ranksPerRow: int
    firstStep: int
    endStep: int
    stepsPerColumn: int
    odd: list[OddCell]
    times: HeatTimes | None
