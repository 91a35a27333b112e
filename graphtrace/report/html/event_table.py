"""All breaks, restarts, failures and recompiles of a run: a row each, however many ranks and compiles share it."""

from collections.abc import Hashable, Iterator

from graphtrace.model import Compile, CompileEvent, Rank
from graphtrace.report.html.compile_data import compile_label, event_data, event_frame, place_of
from graphtrace.report.html.graph_table import GraphTable
from graphtrace.report.html.payload.compiles import EventRow

_ORIGINS = ("user", "library", "torch")


def event_rows(ranks: list[Rank], table: GraphTable, code: bool) -> list[EventRow]:
    """The user's code comes first. A row's counts are those of the first of `ranks` that has it."""
    rows: dict[Hashable, EventRow] = {}
    for rank in ranks:
        for key, sightings in _sightings(rank).items():
            if key not in rows:
                rows[key] = _row(rank, sightings, table, code)
            rows[key]["ranks"].append(rank.number)
    for row in rows.values():
        row["ranks"].sort()
    return sorted(rows.values(), key=lambda row: _ORIGINS.index(row["place"]["origin"] if row["place"] else "user"))


def _sightings(rank: Rank) -> dict[Hashable, list[tuple[int | None, CompileEvent]]]:
    found: dict[Hashable, list[tuple[int | None, CompileEvent]]] = {}
    owners = [*enumerate(compile.events for compile in rank.compiles), (None, rank.events)]
    for position, events in owners:
        for event in events:
            place = event_frame(event)
            key = (event.kind, event.reason, place and (place.filename, place.line))
            found.setdefault(key, []).append((position, event))
    return found


def _row(rank: Rank, sightings: list[tuple[int | None, CompileEvent]], table: GraphTable, code: bool) -> EventRow:
    event = sightings[0][1]
    positions = [position for position in dict.fromkeys(position for position, _ in sightings) if position is not None]
    compiles = [rank.compiles[position] for position in positions]
    graphs = {graph for compile in _results(rank, compiles, event) for graph in compile.graphs}
    caller = next((frame for frame in reversed(event.stack) if not frame.in_library), None)
    return {
        **event_data(event, code),
        "userPlace": place_of(caller, code) if caller else None,
        "rank": rank.number,
        "ranks": [],
        "times": len(sightings),
        "function": compile_label(compiles[0]) if compiles else None,
        "compiles": [{"index": position, "id": str(rank.compiles[position].compile_id)} for position in positions],
        "calls": sum(table.timing[graph].calls for graph in graphs) if rank.order_source and compiles else None,
    }


def _results(rank: Rank, compiles: list[Compile], event: CompileEvent) -> Iterator[Compile]:
    """A break also gives rise to the compile of the rest of its function."""
    yield from compiles
    if event.kind == "graph-break":
        places = {(frame.filename, frame.line) for frame in (event.location, *event.stack) if frame and frame.line}
        yield from (compile for compile in rank.compiles if (compile.filename, compile.resumed_at) in places)
