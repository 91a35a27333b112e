"""The words for a compile that a rank was in."""

from __future__ import annotations

from collections import defaultdict

from graphtrace._text import ranks
from graphtrace.analyze.evidence.last_state.open_compile import OpenCompile
from graphtrace.analyze.graphs.compiles import definition_of
from graphtrace.analyze.quoting import shorten
from graphtrace.analyze.wording import CACHE_VERBS, compile_phrase, listing
from graphtrace.model import Compile, Rank

# How PyTorch's name for a phase begins. Others are shown as they are.
_PHASES = {
    "Scheduler.": "the scheduler",
    "min_cut_rematerialization_partition": "the partitioner",
    "compiler_collective": "a compiler collective",
    "bytecode_tracing": "Dynamo's tracing",
    "build_guards": "the building of guards",
    "PyCodeCache.": "the building of its kernels",
    "async_compile.": "the building of its kernels",
}


def compile_name(compiling: OpenCompile) -> str:
    """Such as "the recompile of embed (train.py:24)"."""
    entry = compiling.entry
    if entry is None or compiling.outside_dynamo:
        whose = f" of the graph of {compile_phrase(entry)}" if entry else ""
        return f"an Inductor compile{whose}, outside any Dynamo compile"
    is_again = compiling.span.name == "compile" and any(event.kind == "recompile" for event in entry.events)
    return f"the {'recompile' if is_again else compiling.span.name} of {compile_phrase(entry)}"


def phase_phrase(compiling: OpenCompile) -> str:
    """With a leading comma; empty if unknown."""
    phase = compiling.phase
    if phase is None:
        return ""
    plain = next((words for start, words in _PHASES.items() if phase.startswith(start)), None)
    return f", in {plain}" if plain else f", in the phase {phase}"


def against_the_others(compiling: OpenCompile, who: str, others: list[Rank], code: bool) -> str:
    """Its cache state beside theirs, or why it alone compiles. With a leading semicolon; empty if they are alike."""
    entry = compiling.entry
    if entry is None or compiling.span.name != "compile":
        return ""
    position = _compiles_like(entry, compiling.rank).index(entry)
    own = CACHE_VERBS.get(compiling.cache or "")
    by_verb, without = defaultdict(list), []
    for rank in others:
        if theirs := _compiles_like(entry, rank)[position:]:
            by_verb[CACHE_VERBS.get(theirs[0].cache or "")].append(rank.number)
        elif not rank.gaps:
            without.append(rank.number)
    if own and (
        unlike := [f"{ranks(numbers)} {verb} it" for verb, numbers in by_verb.items() if verb not in (own, None)]
    ):
        return f"; {who} {own} the compile cache, while {listing(unlike)}"
    if not without:
        return ""
    guard = next((event.reason for event in entry.events if event.kind == "recompile" and code), None)
    why = f", which came of this failed guard: {shorten(guard)}" if guard else ""
    return f"; {ranks(without)} did not make that compile{why}"


def _compiles_like(entry: Compile, rank: Rank) -> list[Compile]:
    return [other for other in rank.compiles if definition_of(other) == definition_of(entry)]
