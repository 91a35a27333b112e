"""Traces that a release stored open whole for good, and give the outputs that they gave then.

tests/pinned/<sample>/ holds those outputs. A later release may add keys to JSON. Change a pinned value only where it
was wrong, and say why in the commit.
"""

import csv
import hashlib
import json
import lzma

import pytest

import graphtrace
from tests.support import ROOT, SAMPLES, graphtrace_cli

PINNED = ROOT / "tests" / "pinned"
FROZEN = sorted(folder.name for folder in PINNED.iterdir() if folder.is_dir())
EXPORTS = {
    "csv": lambda text: list(csv.reader(text.splitlines())),
    "jsonl": lambda text: [json.loads(line) for line in text.splitlines()],
    "perfetto": json.loads,
}


def pinned(sample, name):
    path = PINNED / sample / name
    return path.read_text() if path.exists() else lzma.decompress(path.with_name(f"{name}.xz").read_bytes()).decode()


def without_new_keys(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_keys(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_keys, now, then))
    return now


def test_the_samples_are_the_released_bytes():
    released = {name: digest for digest, name in map(str.split, (PINNED / "samples.sha256").read_text().splitlines())}
    files = [file for sample in FROZEN for file in (SAMPLES / sample).iterdir()]
    found = {file.relative_to(SAMPLES).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
    assert found == released


@pytest.mark.parametrize("sample", FROZEN)
def test_a_sample_opens_whole(sample):
    trace = graphtrace.load_trace(SAMPLES / sample)
    assert (trace.problems, trace.missing_ranks) == ([], [])
    for rank in trace.ranks.values():
        assert rank.executions and not rank.gaps
        assert all(execution.graph.dumps["output_code"].text for execution in rank.executions)


@pytest.mark.parametrize("command", ["check", "order"])
@pytest.mark.parametrize("sample", FROZEN)
def test_json_output_is_as_released(sample, command):
    then = json.loads(pinned(sample, f"{command}.json"))
    assert without_new_keys(json.loads(graphtrace_cli(command, SAMPLES / sample, "--json").stdout), then) == then


@pytest.mark.parametrize("form", EXPORTS)
@pytest.mark.parametrize("sample", FROZEN)
def test_exports_are_as_released(sample, form, tmp_path):
    graphtrace_cli("export", SAMPLES / sample, "--format", form, "-o", tmp_path / "export", check=True)
    then = EXPORTS[form](pinned(sample, f"export.{form}"))
    assert without_new_keys(EXPORTS[form]((tmp_path / "export").read_text()), then) == then


@pytest.mark.parametrize("sample", FROZEN)
def test_records_are_as_released(sample, tmp_path):
    graphtrace_cli("export", sample, "--format", "records", "-o", tmp_path / "export", cwd=SAMPLES, check=True)
    assert hashlib.sha256((tmp_path / "export").read_bytes()).hexdigest() == pinned(sample, "records.sha256").strip()
