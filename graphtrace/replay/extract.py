"""Dumps and standalone scripts as files."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

from graphtrace._output import DUMPS_NOTICE, DUMPS_NOTICE_NAME, file_stem, open_output
from graphtrace._text import count
from graphtrace.analyze.graphs.distinct import DistinctGraph
from graphtrace.masking import MASK, Secrets, secrets_of
from graphtrace.model import Dump, Graph, Trace, TraceError
from graphtrace.replay.cases import graphs_of, whole_program
from graphtrace.replay.dump_folders import UniqueStems, dump_folders
from graphtrace.replay.kernel_cases import kernel_cases
from graphtrace.replay.program import Program
from graphtrace.replay.recorded_setup import without_environment
from graphtrace.replay.script import script_text
from graphtrace.replay.sizes import CannotReplay

_MASKED_NOTICE = f"# graphtrace replaced secrets in this file with {MASK}.\n".encode()
_ENVIRONMENT_NOTICE = b"# graphtrace removed the lines that set the job's environment.\n"


def extract_to(
    folder: Path,
    trace: Trace,
    pattern: str | None,
    kernels: bool,
    warn: Callable[[str], None],
    keep_secrets: bool = False,
) -> Iterator[Path]:
    """Yields each script and each folder of dumps as it is written."""
    secrets = secrets_of(trace, enabled=not keep_secrets)

    def write(path: Path, data: bytes) -> None:
        with open_output(path, trace.files) as stream:
            stream.write(data)

    def write_script(path: Path, program: Callable[[], Program], title: str) -> Iterator[Path]:
        try:
            write(path, _masked(script_text(program(), title + made_with).encode(), secrets))
            yield path
        except CannotReplay as error:
            warn(f"warning: no script for {path.stem}: {error}")

    def write_dumps(path: Path, dumps: dict[str, Dump]) -> Iterator[Path]:
        stems = UniqueStems()
        for key, dump in dumps.items():
            suffix, data = _dump_file(dump, secrets)
            write(path / f"{stems.make(key)}{suffix}", data)
        if dumps:
            yield path

    made_with = f", recorded with torch {trace.torch_version}" if trace.torch_version else ""
    cases = kernel_cases(trace, pattern, warn, ignore_shapes=False) if kernels else []
    graphs: list[DistinctGraph] = []
    failed = _failed_graphs(trace, pattern)
    try:
        graphs = graphs_of(trace, pattern)
    except TraceError as error:
        if not cases and not failed:
            if all(dumps.keys() == {"torch_version"} for _, dumps in dump_folders(trace, pattern, [])):
                raise
            warn(f"warning: wrote dumps but no script: {error}")
    for distinct in graphs + failed:
        title = f"{distinct.graph.label}, {distinct.graph.kind} graph"
        yield from write_script(folder / f"{distinct.stem}.py", partial(whole_program, distinct, trace), title)
        yield from write_dumps(folder / distinct.stem, distinct.graph.dumps)
    others = dump_folders(trace, pattern, [distinct.graph for distinct in graphs + failed])
    for rank_folder, of_the_rank in groupby(others, lambda each: each[0].parts[0]):
        write(folder / rank_folder / DUMPS_NOTICE_NAME, DUMPS_NOTICE)
        for relative, dumps in of_the_rank:
            yield from write_dumps(folder / relative, dumps)
    for number, case in enumerate(cases, 1):
        name = f"{number:0{len(str(len(cases)))}}_{file_stem(case.name.partition(' ')[0])}.py"
        title = f"{case.name} of {case.graph}, standing for {count(case.count, 'kernel call')}"
        yield from write_script(folder / "kernels" / name, case.program, title)


def _dump_file(dump: Dump, secrets: Secrets) -> tuple[str, bytes]:
    """Its suffix and its content. Never .py: in this folder, that means a script that is fit to run."""
    data = dump.data
    if dump.language == "json":
        # JSON has no comments, so the name must say that it was changed.
        masked = secrets.mask(data)
        return ".json" if masked == data else ".masked.json", masked
    if dump.kind == "runnable" and (script := without_environment(dump.text)) != dump.text:
        data = _ENVIRONMENT_NOTICE + script.encode()
    return ".txt", _masked(data, secrets)


def _masked(text: bytes, secrets: Secrets) -> bytes:
    masked = secrets.mask(text)
    return text if masked == text else _MASKED_NOTICE + masked


def _failed_graphs(trace: Trace, pattern: str | None) -> list[DistinctGraph]:
    """Those that Inductor failed on never became graphs of the trace, but a bug report needs them most."""
    found: dict[str, DistinctGraph] = {}
    for compile_ in (entry for rank in trace.ranks.values() for entry in rank.compiles):
        if compile_.status == "failed" and "runnable" in compile_.dumps and not compile_.graphs:
            kind = "forward" if "joint_graph" in compile_.dumps else "inference"
            graph = Graph("failed", compile_.compile_id, kind, compile_.function, dumps=compile_.dumps)
            stem = f"{file_stem(graph.label)}_{file_stem(str(graph.compile_id).replace('/', '-'))}_failed"
            found.setdefault(stem, DistinctGraph([graph], calls=0, stem=stem))
    return [distinct for stem, distinct in found.items() if (pattern or "").lower() in stem.lower()]
