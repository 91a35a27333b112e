"""Benchmark rows for the terminal and as CSV."""

import csv
import io
from collections.abc import Sequence

from graphtrace._text import duration, printable
from graphtrace.replay.results import BASELINE, Row
from graphtrace.report.csv_cells import text_cell
from graphtrace.report.terminal_table import table_lines

_MISSING = "-"
_WIDEST_NAME, _WIDEST_LISTED_NAME = 52, 72


def table_text(rows: Sequence[Row], fusers: Sequence[str], noun: str) -> str:
    """With no fusers, the rows as `--list` shows them. A remark that several rows share is printed once."""
    remarks = list(dict.fromkeys(remark for row in rows for remark in _remarks(row)))
    columns = {
        noun: [_name(row, _WIDEST_NAME if fusers else _WIDEST_LISTED_NAME) for row in rows],
        "count": [f"{row.count:,}" for row in rows],
    }
    if any(row.calls is not None for row in rows):
        columns["calls"] = [_MISSING if row.calls is None else f"{row.calls:,}" for row in rows]
    if fusers:
        columns |= _measured_columns(rows, fusers)
    else:
        columns["calls/step"] = [_per_step(row.calls_per_step) for row in rows]
        columns.setdefault("graph", [row.graph or "" for row in rows])
    if remarks:
        columns["notes"] = [" ".join(f"[{remarks.index(remark) + 1}]" for remark in _remarks(row)) for row in rows]
    lines = table_lines(columns, left=(noun, "graph", "outputs", "notes"))
    footer = [f"[{number}] {printable(remark)}" for number, remark in enumerate(remarks, 1)] + _legend(rows, noun)
    return "\n".join(lines + [""] * bool(footer) + footer) + "\n"


def _name(row: Row, most: int) -> str:
    """The end of a long name holds its number and its shape."""
    name = printable(row.name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def _remarks(row: Row) -> list[str]:
    return [row.error, *row.notes] if row.error else row.notes


def _measured_columns(rows: Sequence[Row], fusers: Sequence[str]) -> dict[str, list[str]]:
    columns = {f"{fuser} ms": [_time(row, fuser) for row in rows] for fuser in fusers}
    compiled = [fuser for fuser in fusers if fuser != BASELINE and BASELINE in fusers]
    for fuser in compiled:
        cells = [f"{row.speedup[fuser]:.2f}×" if fuser in row.speedup else _MISSING for row in rows]
        columns["speed-up" if len(compiled) == 1 else f"{fuser} ×"] = cells
    if any(row.saved_ms_per_step for row in rows):
        saved = [row.saved_ms_per_step.get(row.fuser or "") for row in rows]
        columns["saved ms/step"] = [_MISSING if value is None else f"{value:+.4f}" for value in saved]
    columns["outputs"] = [_verdict(row) for row in rows]
    return columns


def _time(row: Row, fuser: str) -> str:
    if fuser not in row.times_ms:
        return _MISSING
    return f"{row.times_ms[fuser]:.4f} {f'±{row.spread[fuser]:.0%}':>4}"


def _per_step(calls: float | None) -> str:
    return _MISSING if calls is None else f"{round(calls, 2):,g}"


def _verdict(row: Row) -> str:
    if row.matches is None:
        return "failed" if row.error else "not compared"
    return "match" if row.matches else "MISMATCH"


def _legend(rows: Sequence[Row], noun: str) -> list[str]:
    devices = sorted({row.device for row in rows if row.device and row.times_ms})
    if not devices:
        return []
    lines = [f"Median of one call on {', '.join(devices)}, ± interquartile range."]
    if noun == "kernel" and any(device.startswith("cuda") for device in devices):
        lines.append("On CUDA, kernels are timed on the device by Inductor's benchmarker, without their launch.")
    if any(BASELINE in row.times_ms for row in rows):
        lines.append("eager is the decomposed graph, run op by op. Your model without torch.compile can be faster.")
    for fuser in dict.fromkeys(fuser for row in rows for fuser in row.saved_ms_per_step):
        total = sum(row.saved_ms_per_step.get(fuser, 0) for row in rows)
        lines.append(
            f"In these rows, {fuser} {'saves' if total >= 0 else 'loses'} {duration(abs(total) * 1e6)} a step."
        )
    return lines


def csv_text(rows: Sequence[Row], fusers: Sequence[str]) -> str:
    compiled = [fuser for fuser in fusers if fuser != BASELINE]
    by_fuser = [
        *((f"{fuser}_ms", "times_ms", fuser) for fuser in fusers),
        *((f"{fuser}_spread", "spread", fuser) for fuser in fusers),
        *((f"{fuser}_speedup", "speedup", fuser) for fuser in compiled),
        *((f"{fuser}_saved_ms_per_step", "saved_ms_per_step", fuser) for fuser in compiled),
    ]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    titles = [title for title, _, _ in by_fuser]
    writer.writerow(
        ["name", "count", "calls", "calls_per_step", *titles, "matches", "device", "graph", "error", "notes"]
    )
    for row in rows:
        figures = [getattr(row, field).get(fuser) for _, field, fuser in by_fuser]
        words = [
            {True: "true", False: "false", None: ""}[row.matches],
            row.device,
            row.graph,
            row.error,
            "; ".join(row.notes),
        ]
        cells = [row.count, row.calls, row.calls_per_step, *figures, *(text_cell(word or "") for word in words)]
        writer.writerow([text_cell(row.name), *cells])
    return text.getvalue()
