"""Reading one file on disk: a pure function, so that any executor can run it."""

import re
from collections.abc import Iterator

from graphtrace.read.events.journal import read_journal
from graphtrace.read.files.decode import Decoder, wide_encoding
from graphtrace.read.files.find import InputFile, is_removed_journal
from graphtrace.read.files.outputs import kind_of_output
from graphtrace.read.files.unpack import Member, members
from graphtrace.read.limits import LimitExceeded
from graphtrace.read.log import tlparse
from graphtrace.read.log.scan import Scanner
from graphtrace.read.log.segment import FileContent, Segment
from graphtrace.read.log.segment_builder import Storage
from graphtrace.read.log.split import HEADER, Splitter
from graphtrace.read.problems import Problems
from graphtrace.read.profiles.events import read_profile
from graphtrace.read.profiles.json_stream import is_trace_event_file
from graphtrace.schema import JOURNAL_MAGIC

_RECORD = "record with TORCH_TRACE=/tmp/t and pass that folder"
_PASS_THE_TRACE = "pass the folder that TORCH_TRACE pointed to"
_OTHER_PROFILE = f"is a profiler trace without the events of torch.profiler; {_RECORD}"
_MISTAKES = (
    (
        rb'(?s)^\[\s*\{.{0,2000}"cat": ?"dynamo_timed"|^\{\s*"\[[-!\d/_]+\]": \{\s*"artifacts"',
        "is from a folder that tlparse wrote, which cannot be read without its raw.jsonl or raw.log; ask for one",
    ),
    (rb'"traceEvents"|"schemaVersion"|^\[\s*\{[^\]]{0,2000}"ph":', _OTHER_PROFILE),
    (rb"(?i)^\s*<(!doctype )?html", f"is a finished report; {_PASS_THE_TRACE}"),
    (
        rb"[VIWE]\d{4} \d\d:\d\d:\d\d\.\d+ +\d+ \S+\] |\] torch\._(dynamo|inductor)\S*: \[",
        f"is plain TORCH_LOGS or console text, which has no structured records; {_RECORD}",
    ),
)
# What tools call a log or an archive, also once it has been rotated or split: a.log.1, a.tar.gz.002
_TRACE_SUFFIX = re.compile(r"\.(log|journal|gz|tgz|bz2|xz|lzma|zst|lz4|zip|tar)(\.\w+)*$")


def read_file(file: InputFile, hold_text: bool) -> FileContent:
    """Unless `hold_text`, dumps stay in the file or, where they cannot be read again from there, are compressed."""
    content = FileContent()
    problems = Problems(file.name)
    is_output = is_fragment = False
    record_lists = []
    try:
        for member in members(file.path, file.name, problems):
            head = member.stream.head
            if output := kind_of_output(head):
                is_output = member.path is not None
                content.explanation = content.explanation or f"{member.stream.name} is {output}; {_PASS_THE_TRACE}"
            elif not head and (file.found == "named" or _is_named_as_log(member.stream.name)):
                empty = f"{member.stream.name} is empty; copy it again, or wait until the job has compiled something"
                content.explanation = content.explanation or empty
            elif tlparse.is_record_list(head):
                record_lists.append(tlparse.read_record_list(member.stream))
            else:
                is_fragment |= head.startswith(b"\t")
                _read_member(member, hold_text, content)
        if record_lists:
            content.segments += _rebuilt_segments(file, record_lists, hold_text)
            content.problems += [problem for each in record_lists if not each.rows for problem in each.problems.all()]
    except LimitExceeded as error:
        problems.add("limit", str(error))
    except OSError as error:
        if is_removed_journal(file.path):
            return FileContent(may_hold_trace=True)
        problems.add("unreadable", f"cannot be read: {error.strerror or error}")
    content.problems += problems.all()
    by_content = content.segments or content.journals or content.profiles or content.problems or is_fragment
    by_name = file.found == "named" or _is_named_as_log(file.name) or _TRACE_SUFFIX.search(file.name)
    content.may_hold_trace = bool(by_content or (by_name and not is_output))
    return content


def _read_member(member: Member, hold_text: bool, content: FileContent) -> None:
    name, head = member.stream.name, member.stream.head
    problems = Problems(name)
    if head.startswith(JOURNAL_MAGIC):
        try:
            content.journals.append((name, read_journal(member.stream.read())))
        except ValueError as error:
            problems.add("damaged-journal", f"is a journal that cannot be used: {error}")
    elif is_trace_event_file(head):
        if not (profile := read_profile(member.stream, problems)):
            content.explanation = content.explanation or f"{name} {_OTHER_PROFILE}"
            return
        content.profiles.append(profile)
    elif not is_binary(head):
        scanner = Scanner(name, Storage(None if hold_text else member.path, not hold_text), problems)
        try:
            scanner.scan(Splitter(problems).split(Decoder(member.stream, problems)))
        finally:
            content.segments += (segments := scanner.finish())
        if not segments:
            _explain(name, head, problems, content)
            return
    elif _is_named_as_log(name):
        problems.add("no-records", "is named like a trace log but is not text, nor compressed in a known way")
    content.problems += problems.all()


def _rebuilt_segments(file: InputFile, record_lists: list[tlparse.RecordList], hold_text: bool) -> Iterator[Segment]:
    for listed, records in tlparse.with_records(file, record_lists):
        scanner = Scanner(listed.name, Storage(None, not hold_text), listed.problems)
        scanner.scan(records)
        for segment in scanner.finish():
            segment.rebuilt_with = listed.problems.all()
            yield segment


def _explain(name: str, head: bytes, problems: Problems, content: FileContent) -> None:
    """Other files lie in trace folders too, and their faults are no concern."""
    text = head.decode(wide_encoding(head) or "utf-8-sig", "replace").encode()
    meaning = next((meaning for pattern, meaning in _MISTAKES if re.search(pattern, text)), None)
    if meaning and not content.explanation:
        content.explanation = f"{name} {meaning}"
    if _is_named_as_log(name) and head and not problems.all():
        problems.add("no-records", "is named like a trace log but holds no record")
    if _is_named_as_log(name) or HEADER.search(text):
        content.problems += problems.all()
    else:
        content.problems += [problem for problem in problems.all() if problem.cause == "line-too-long"]


def _is_named_as_log(name: str) -> bool:
    return re.search(r"(^|[/\\])dedicated_log_torch_trace[^/\\]*$", name) is not None


def is_binary(head: bytes) -> bool:
    return b"\0" in head.strip(b"\0") and not wide_encoding(head) and not HEADER.search(head)
