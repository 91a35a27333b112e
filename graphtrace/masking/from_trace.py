"""Learning a trace's secrets from the places where a job's own values enter it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from graphtrace._cores import in_parts
from graphtrace.masking.secrets import Secrets
from graphtrace.masking.values import looks_generated
from graphtrace.model import Dump, Frame, Rank, Trace

# The lines of each kind of dump that hold such values. Few differ between ranks, so each is looked at once.
_LINES_WITH_VALUES = {
    "runnable": re.compile(rb"os\.environ\[.*"),
    "guards": re.compile(rb"""(?:EQUALS_MATCH: |"code": ).*"""),
    "dynamo_graph": re.compile(rb"code: .*"),
}
_LITERAL_OR_NAME = re.compile(rb"""'[^'\n]*'|"[^"\n]*"|(\w+)""")


def secrets_of(*traces: Trace, enabled: bool = True) -> Secrets:
    secrets = Secrets(enabled)
    learn_from_ranks([rank for trace in traces for rank in trace.ranks.values()], secrets)
    return secrets


def learn_from_ranks(ranks: Sequence[Rank], secrets: Secrets) -> None:
    if not secrets.enabled:
        return
    dumps = {dump.digest: dump for rank in ranks for dump in _dumps_of(rank) if dump.kind in _LINES_WITH_VALUES}

    @cache
    def names_in_code() -> set[bytes]:
        lines = {line for dump in dumps.values() for line in dump.data.split(b"\n")}
        return set(_LITERAL_OR_NAME.findall(b"\n".join(lines)))

    def is_code(word: bytes) -> bool:
        return not looks_generated(word) and names_in_code().issuperset(word.split(b"."))

    lines = set[bytes]().union(*in_parts(_lines_with_values, list(dumps.values())))
    messages = {text for rank in ranks for text in _messages_of(rank)}
    messages.update(text for frame in _frames_of(ranks) for text in (frame.filename, frame.function) if text)
    prose = {text for rank in ranks for text in _prose_of(rank)}
    secrets.learn(b"\n".join([*lines, _joined(messages)]), is_code=is_code)
    secrets.learn(_joined(prose), is_prose=True, is_code=is_code)


def _lines_with_values(dumps: Sequence[Dump]) -> set[bytes]:
    return {line for dump in dumps for line in _LINES_WITH_VALUES[dump.kind].findall(dump.data)}


def _dumps_of(rank: Rank) -> Iterator[Dump]:
    for dumps in (rank.dumps, *(entry.dumps for entry in rank.compiles), *(graph.dumps for graph in rank.graphs)):
        yield from dumps.values()


def _messages_of(rank: Rank) -> Iterator[str]:
    for event in (*rank.events, *(event for entry in rank.compiles for event in entry.events)):
        yield from (event.reason, event.detail)
        yield from (frame.code for frame in (event.location, *event.stack) if frame and frame.code)
    for entry in rank.compiles:
        yield from (frame.code for frame in entry.stack if frame.code)
        yield from (link.url for link in entry.links)
        yield from (value for value in entry.metrics.values() if isinstance(value, str))
    yield from filter(None, (process.error_message for process in rank.processes))


def _frames_of(ranks: Sequence[Rank]) -> Iterable[Frame]:
    """Ranks share most of theirs, so they are told apart by identity, which is quicker than by value."""
    frames: dict[int, Frame] = {}
    for rank in ranks:
        places = [site.location for site in (*rank.timeline.sites, *rank.samples.sites) if site.location]
        for stack in (places, *(stack.frames for stack in rank.stacks), *(each.error_stack for each in rank.processes)):
            frames.update(zip(map(id, stack), stack, strict=True))
    return frames.values()


def _prose_of(rank: Rank) -> Iterator[str]:
    """What the job has put into words itself. An exception's message can quote code too, so it is read both ways."""
    yield from (site.name for site in rank.timeline.sites if site.kind != "graph")
    yield from filter(None, (stack.thread_name for stack in rank.stacks))
    yield from filter(None, (process.error_message for process in rank.processes))
    yield from filter(None, (group.description for group in rank.groups.values()))


def _joined(texts: Iterable[str]) -> bytes:
    return "\n".join(texts).encode(errors="surrogatepass")
