"""Results as a table, as CSV and as a file."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphtrace import TraceError
from graphtrace.replay.results import Row, load_results, results_json
from graphtrace.report.bench_table import csv_text, table_text
from graphtrace.report.csv_cells import text_cell

FUSERS = ["eager", "inductor"]


def timed(name, eager, inductor, **others):
    return Row(
        name,
        times_ms={"eager": eager, "inductor": inductor},
        spread={"eager": 0.02, "inductor": 0.1},
        speedup={"inductor": eager / inductor},
        saved_ms_per_step={"inductor": eager - inductor},
        calls=6,
        device="cpu",
        **others,
    )


ROWS = [
    timed("fast", 2, 0.5, matches=True),
    timed("slow", 1, 4, matches=False, notes=["output 0 differs"]),
    Row("=broken\x1b[2J", error="crashed\n(SIGSEGV)"),
]


def test_the_table():
    assert table_text(ROWS, FUSERS, "graph").splitlines() == [
        "graph           count  calls     eager ms  inductor ms  speed-up  saved ms/step  outputs   notes",
        "fast                1      6  2.0000  ±2%  0.5000 ±10%     4.00×        +1.5000  match",
        "slow                1      6  1.0000  ±2%  4.0000 ±10%     0.25×        -3.0000  MISMATCH  [1]",
        r"=broken\x1b[2J      1      -            -            -         -              -  failed    [2]",
        "",
        "[1] output 0 differs",
        r"[2] crashed\n(SIGSEGV)",
        "Median of one call on cpu, ± interquartile range.",
        "eager is the decomposed graph, run op by op. Your model without torch.compile can be faster.",
        "In these rows, inductor loses 1.5 ms a step.",
    ]


def test_csv_has_numbers_as_numbers_and_text_as_text():
    _, slow, broken = csv.DictReader(io.StringIO(csv_text(ROWS, FUSERS)))
    assert (float(slow["inductor_saved_ms_per_step"]), slow["matches"]) == (-3, "false")
    assert (broken["name"], broken["eager_ms"], broken["matches"]) == (r"'=broken\x1b[2J", "", "")


@given(st.text(" \t\r\n"), st.sampled_from("=+-@＝"), st.text())
def test_no_cell_starts_a_formula(space, sign, rest):
    cell = text_cell(space + sign + rest)
    assert cell.lstrip()[0] in "'\\" and "\n" not in cell


def test_a_file_reads_back(tmp_path):
    (tmp_path / "results.json").write_text(results_json(ROWS))
    rows = load_results(tmp_path / "results.json").rows
    assert rows == ROWS
    assert [row.summary for row in rows] == [
        "500 µs, 4.00× eager's speed",
        "4 ms, 0.25× eager's speed, outputs differ",
        "failed",
    ]


BAD_FIELDS = [
    {"times_ms": {"eager": float("nan")}},
    {"times_ms": [1]},
    {"matches": 1},
    {"count": None},
    {"covers": [[]]},
]


@pytest.mark.parametrize(
    "text",
    [None, "", "[]", '{"results": [1]}', "[" * 100_000]
    + [json.dumps({"results": [{"name": "a", **fields}]}) for fields in BAD_FIELDS],
    ids=lambda text: str(text)[-30:],
)
def test_a_bad_file_names_the_fix(tmp_path, text):
    if text is not None:
        (tmp_path / "results.json").write_text(text)
    with pytest.raises(TraceError, match="make one with"):
        load_results(tmp_path / "results.json")
