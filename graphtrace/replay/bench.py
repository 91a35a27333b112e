"""Running cases, and turning what the child measured into rows."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from graphtrace._text import count
from graphtrace.model import TraceError
from graphtrace.replay.cases import Case
from graphtrace.replay.child import Child, ChildLost
from graphtrace.replay.results import BASELINE, Row
from graphtrace.replay.script import script_text
from graphtrace.replay.sizes import CannotReplay


@dataclass(frozen=True)
class Options:
    fusers: Sequence[str]
    device: str | None  # None for the recorded one
    modules: Sequence[str]
    timeout: float


def listed_row(case: Case) -> Row:
    return Row(
        case.name,
        case.count,
        calls=case.calls,
        calls_per_step=case.calls_per_step,
        graph=case.graph,
        notes=list(case.notes),
    )


def run_cases(cases: Sequence[Case], options: Options, on_stage: Callable[[int, str], None]) -> list[Row]:
    """The heaviest first, as measured. `on_stage` is told the position of the case at hand, and what is being done."""
    with tempfile.TemporaryDirectory(prefix="graphtrace-bench-", ignore_cleanup_errors=True) as folder:
        child = Child(Path(folder), options.modules, options.timeout)
        try:
            devices = child.devices()
            if options.device:
                _check_device(options.device, devices)
            rows = [_run_case(case, options, child, partial(on_stage, n)) for n, case in enumerate(cases)]
        finally:
            child.stop()
    return sorted(rows, key=lambda row: -(row.time_ms or 0) * (row.count if row.calls is None else row.calls))


def _check_device(device: str, available: dict[str, int]) -> None:
    kind, _, index = device.partition(":")
    if kind not in available:
        raise TraceError(f"torch finds no {kind} device on this machine; use --device {' or '.join(available)}")
    if int(index or 0) >= available[kind]:
        raise TraceError(f"this machine has {count(available[kind], f'{kind} device')}; use --device {kind}")


def _run_case(case: Case, options: Options, child: Child, on_stage: Callable[[str], None]) -> Row:
    row = listed_row(case)
    row.covers = case.covers
    on_stage("starting")
    try:
        program = case.program()
        row.device = options.device or program.device
        if not options.device and program.device not in child.devices():
            raise CannotReplay(f"recorded on {program.device}, but torch finds no such GPU here; try --device cpu")
        row.notes += program.notes
        if row.device.partition(":")[0] != program.device:
            row.notes.append(f"recorded on {program.device}, run on {row.device}")
        _fill(row, child.run(script_text(program, case.name), row.device, options.fusers, on_stage), options.fusers)
    except (CannotReplay, ChildLost, TraceError) as error:
        row.error = str(error)
    if row.calls_per_step is not None and case.calls_alike:
        times = row.times_ms
        row.saved_ms_per_step = {name: (times[BASELINE] - times[name]) * row.calls_per_step for name in row.speedup}
    return row


def _fill(row: Row, reply: dict[str, Any], fusers: Sequence[str]) -> None:
    row.error = "; ".join(f"{fuser}: {error}" for fuser, error in reply["errors"].items()) or None
    if "times_ms" not in reply:
        return
    timed = [fuser for fuser in fusers if fuser in reply["times_ms"]]
    row.times_ms = {fuser: reply["times_ms"][fuser] for fuser in timed}
    row.spread = {fuser: reply["spread"][fuser] for fuser in timed}
    if BASELINE in timed:
        row.speedup = {fuser: row.times_ms[BASELINE] / row.times_ms[fuser] for fuser in timed if fuser != BASELINE}
    verdicts = [matches for matches, _ in reply["verdicts"].values()]
    row.matches = False if False in verdicts else True if verdicts and all(verdicts) and not row.error else None
    for fuser, (matches, reason) in reply["verdicts"].items():
        note = f"not compared: {reason}" if matches is None else f"mismatch under {fuser}: {reason}"
        if not matches and note not in row.notes:
            row.notes.append(note)
    if reply["plain"] is not None:
        row.notes.append(f"random inputs did not suit it: floats were positive and integers {reply['plain']}")
