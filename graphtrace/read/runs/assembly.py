"""From what files hold to processes, each with its journals and with how it was doing."""

from collections.abc import Mapping

from graphtrace.read.files.find import InputFile
from graphtrace.read.log.segment import FileContent, Segment
from graphtrace.read.problems import Problems
from graphtrace.read.runs.liveness import Liveness, liveness_of
from graphtrace.read.runs.process_log import ProcessLog
from graphtrace.read.runs.processes import find_processes
from graphtrace.read.values import as_int
from graphtrace.schema import KIND_EXECUTION

Contents = dict[InputFile, FileContent]


def processes_in(contents: Contents, before_logs: Mapping[str, Liveness], problems: Problems) -> list[ProcessLog]:
    """Oldest first. `before_logs` tells, by their ids, how those with a journal were doing before any log was read."""
    given = (content for file, content in contents.items() if file.found != "beside-log")
    processes = find_processes([segment for content in given for segment in content.segments], problems)
    _attach_journals(contents, processes, problems)
    for process in processes:
        _note_liveness(process, before_logs, problems)
    return processes


def _attach_journals(contents: Contents, processes: list[ProcessLog], problems: Problems) -> None:
    by_id = {process.text("process"): process for process in processes}
    alone = []
    for file, content in contents.items():
        for name, journal in content.journals:
            if journal.process not in by_id and file.found != "beside-log":
                record = dict(journal.record)
                alone.append(ProcessLog([Segment(name, as_int(record.get("pid")) or 0, b"", process=record)]))
                by_id[journal.process] = alone[-1]
            if process := by_id.get(journal.process):
                process.journals.append((name, journal))
    processes[:] = sorted(processes + alone, key=lambda process: process.start_ns)
    for process in alone:
        parent = by_id.get(process.text("parent") or "")
        if parent and parent is not process and process not in parent.ancestors():
            process.parent = parent
        # A child that only makes marks, as a loader's worker may, can end before it has begun a log.
        if process.parent is None or any(KIND_EXECUTION in each.entries.kind for _, each in process.journals):
            message = "is a journal whose .log is missing; its graphs are unknown"
            problems.add("journal-alone", message, file=process.file)


def _note_liveness(process: ProcessLog, before_logs: Mapping[str, Liveness], problems: Problems) -> None:
    early = before_logs.get(process.text("process") or "")
    if process.end_record:
        process.liveness = Liveness(running=False, writing=False)
    elif process.record:
        process.liveness = early or liveness_of(process.text("host"), process.pid, process.last_seen_ns)
    for name, journal in process.journals:
        if journal.damage and not (early and early.writing):
            problems.add("damaged-journal", journal.damage, file=name)
