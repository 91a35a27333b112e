"""Dumps and standalone scripts as files."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from graphtrace._output import file_stem, open_output
from graphtrace._text import count
from graphtrace.draw.selection import DistinctGraph
from graphtrace.model import Trace, TraceError
from graphtrace.replay.cases import graphs_of, whole_program
from graphtrace.replay.circumstances import without_environment
from graphtrace.replay.kernel_cases import kernel_cases
from graphtrace.replay.program import Program
from graphtrace.replay.script import script_text
from graphtrace.replay.sizes import CannotReplay


def extract_to(
    folder: Path, trace: Trace, pattern: str | None, kernels: bool, warn: Callable[[str], None]
) -> Iterator[Path]:
    """Yields each script and each folder of dumps as it is written."""

    def write(path: Path, data: bytes) -> None:
        with open_output(path, trace.files) as stream:
            stream.write(data)

    def write_script(path: Path, program: Callable[[], Program], title: str) -> Iterator[Path]:
        try:
            write(path, script_text(program(), title + made_with).encode())
            yield path
        except CannotReplay as error:
            warn(f"warning: no script for {path.stem}: {error}")

    made_with = f", recorded with torch {trace.torch_version}" if trace.torch_version else ""
    cases = kernel_cases(trace, pattern, warn, ignore_shapes=False) if kernels else []
    graphs: list[DistinctGraph] = []
    # The filter may name kernels alone.
    with suppress(*[TraceError] * bool(cases)):
        graphs = graphs_of(trace, pattern)
    for distinct in graphs:
        title = f"{distinct.graph.label}, {distinct.graph.kind} graph"
        yield from write_script(folder / f"{distinct.stem}.py", partial(whole_program, distinct, trace), title)
        for kind, dump in distinct.graph.dumps.items():
            data = without_environment(dump.text).encode() if kind.startswith("runnable") else dump.data
            # Not .py: in this folder, that means a script that is fit to run.
            write(folder / distinct.stem / f"{file_stem(kind)}.{'json' if dump.language == 'json' else 'txt'}", data)
        if distinct.graph.dumps:
            yield folder / distinct.stem
    for number, case in enumerate(cases, 1):
        name = f"{number:0{len(str(len(cases)))}}_{file_stem(case.name.partition(' ')[0])}.py"
        title = f"{case.name} of {case.graph}, standing for {count(case.count, 'kernel call')}"
        yield from write_script(folder / "kernels" / name, case.program, title)
