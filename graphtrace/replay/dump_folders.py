"""Where `extract` puts the dumps that are not beside a script: those of compiles, and those that differ by rank."""

from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from graphtrace._output import file_stem
from graphtrace.model import Compile, Dump, Graph, Rank, Trace


class UniqueStems:
    """File names for texts, which stay apart also where the file system ignores case."""

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def make(self, text: str) -> str:
        stem = first = file_stem(text)
        copy = 1
        while stem.lower() in self._taken:
            copy += 1
            stem = f"{first}_{copy}"
        self._taken.add(stem.lower())
        return stem


def dump_folders(trace: Trace, pattern: str | None, written: Sequence[Graph]) -> Iterator[tuple[Path, dict[str, Dump]]]:
    """A dump is left out if the same compile has that text already, in a graph of `written` or on a lower rank."""
    seen = {_identity(graph, dump) for graph in written for dump in graph.dumps.values()}
    for rank in trace.ranks.values():
        for relative, owner in _owners(rank):
            if pattern and pattern.lower() not in relative.name.lower():
                continue
            if new := {key: dump for key, dump in owner.dumps.items() if _identity(owner, dump) not in seen}:
                seen.update(_identity(owner, dump) for dump in new.values())
                yield relative, new


def _owners(rank: Rank) -> Iterator[tuple[Path, Rank | Compile | Graph]]:
    home, stems = Path(f"rank_{rank.number}"), UniqueStems()
    yield home, rank
    owners: list[Compile | Graph] = [*rank.compiles, *rank.graphs]
    for owner in owners:
        parts = [owner.function, str(owner.compile_id or "").replace("/", "-")]
        parts += [owner.kind] if isinstance(owner, Graph) else []
        yield home / stems.make("_".join(filter(None, parts))), owner


def _identity(owner: Rank | Compile | Graph, dump: Dump) -> Hashable:
    return None if isinstance(owner, Rank) else owner.compile_id, dump.kind, dump.digest
