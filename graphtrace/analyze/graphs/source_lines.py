"""The lines of source that a trace quotes, and what comes from each. Nothing is read from disk."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from graphtrace.analyze.graphs.guards import guards_in
from graphtrace.ir.source_comments import source_comments
from graphtrace.model import Compile, CompileEvent, Dump, Frame, Rank

_TRACEBACK_FRAME = re.compile(r'File "([^"\n]+)", line (\d+), in (\S+)\n {2,}(?! |File ")(.+)')
_GRAPH_KINDS = ("dynamo_graph", "exported_program", "pre_grad_graph", "aot_graph", "post_grad_graph")


@dataclass(frozen=True, slots=True)
class SourceMark:
    kind: str  # "compile", "resume", "ops", "guards", "specialization" or the kind of a CompileEvent
    text: str
    rank: int
    compile: int | None  # its position in the rank's compiles


@dataclass
class SourceLine:
    code: str | None = None
    function: str | None = None
    marks: list[SourceMark] = field(default_factory=list)


@dataclass
class SourceFile:
    name: str
    lines: dict[int, SourceLine] = field(default_factory=dict)

    @property
    def origin(self) -> str:
        """One of "user", "library" and "torch"."""
        return origin_of(Frame(self.name, None))


def origin_of(frame: Frame) -> str:
    return "torch" if frame.in_torch else "library" if frame.in_library else "user"


def known_source(ranks: Iterable[Rank]) -> list[SourceFile]:
    """The user's files first. What several ranks have in common is marked once, for the first of them."""
    source = _Source()
    for rank in ranks:
        source.add_rank(rank)
    files = sorted(source.files.values(), key=lambda file: ("user", "library", "torch").index(file.origin))
    for file in files:
        file.lines = dict(sorted(file.lines.items()))
    return files


def full_name(short: str, known: Iterable[str]) -> str | None:
    """Guards name a file without whatever its path has in common with torch's, be that half a folder's name."""
    matches = [name for name in known if short and name.endswith(short)]
    return min(matches, key=len, default=None)


def quoted_frames(dumps: Iterable[Dump]) -> Iterator[Frame]:
    """The frames in the comments of the earliest kind of graph among `dumps`, once for each stretch of ops."""
    graphs = [dump for dump in dumps if dump.kind in _GRAPH_KINDS]
    earliest = min((dump.kind for dump in graphs), key=_GRAPH_KINDS.index, default=None)
    for dump in graphs:
        if dump.kind == earliest:
            for source in dict.fromkeys(source_comments(dump.text)):
                yield Frame(source.filename, source.line, source.function, source.code or None)


class _Source:
    def __init__(self) -> None:
        self.files: dict[str, SourceFile] = {}
        self._marked: set[tuple[str, int | None, str, str, str]] = set()

    def add_rank(self, rank: Rank) -> None:
        self._add_dumps(rank.dumps.values(), "", rank.number, None)
        self._add_events(rank.events, "", rank.number, None)
        for position, compile in enumerate(rank.compiles):
            self._add_compile(compile, rank.number, position)
        # Last, when the full names of the files are known.
        full_names: dict[str, str | None] = {}
        for position, compile in enumerate(rank.compiles):
            self._add_guards(compile, rank.number, position, full_names)

    def _add_compile(self, compile: Compile, rank: int, position: int) -> None:
        name = str(compile.compile_id)
        if compile.filename:
            start = Frame(compile.filename, compile.resumed_at or compile.line, compile.function)
            self._mark(start, name, SourceMark("resume" if compile.resumed_at else "compile", "", rank, position))
        self._quote(compile.stack)
        self._add_dumps(compile.dumps.values(), name, rank, position)
        self._add_events(compile.events, name, rank, position)
        for made in compile.specializations:
            text = f"{made.symbol} = {made.value}" if made.symbol else made.value
            self._quote(made.stack)
            self._mark(made.location, name, SourceMark("specialization", text, rank, position))

    def _add_dumps(self, dumps: Iterable[Dump], name: str, rank: int, position: int | None) -> None:
        for frame in quoted_frames(dumps):
            self._mark(frame, name, SourceMark("ops", "", rank, position))
        for dump in dumps:
            if dump.kind == "dump_file" and dump.filename:
                for number, code in enumerate(dump.text.split("\n"), 1):
                    self._line(Frame(dump.filename, number)).code = code

    def _add_events(self, events: list[CompileEvent], name: str, rank: int, position: int | None) -> None:
        for event in events:
            self._quote(event.stack)
            quoted = _TRACEBACK_FRAME.findall(event.detail)
            self._quote(Frame(filename, int(line), function, code) for filename, line, function, code in quoted)
            self._mark(event.location, name, SourceMark(event.kind, event.reason, rank, position))

    def _add_guards(self, compile: Compile, rank: int, position: int, full_names: dict[str, str | None]) -> None:
        frames = [guard.location for guard in guards_in(compile.dumps) if guard.location]
        counts = Counter((frame.filename, frame.line) for frame in frames)
        for frame in dict.fromkeys(frames):
            if frame.filename not in full_names:
                full_names[frame.filename] = full_name(frame.filename, self.files)
            if filename := full_names[frame.filename]:
                number = counts[frame.filename, frame.line]
                place = Frame(filename, frame.line, frame.function, frame.code)
                self._mark(place, str(compile.compile_id), SourceMark("guards", str(number), rank, position))

    def _quote(self, frames: Iterable[Frame]) -> None:
        for frame in frames:
            if frame.code and frame.line and not frame.in_library:
                self._line(frame)

    def _mark(self, frame: Frame | None, compile_name: str, mark: SourceMark) -> None:
        if frame and frame.filename and frame.line:
            line = self._line(frame)
            key = (frame.filename, frame.line, compile_name, mark.kind, mark.text)
            if key not in self._marked:
                self._marked.add(key)
                line.marks.append(mark)

    def _line(self, frame: Frame) -> SourceLine:
        file = self.files.get(frame.filename) or self.files.setdefault(frame.filename, SourceFile(frame.filename))
        line = file.lines.setdefault(frame.line or 0, SourceLine())
        line.code = line.code or frame.code
        line.function = line.function or frame.function
        return line
