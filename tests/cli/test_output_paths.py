"""No command writes over a trace, whichever way the path leads there."""

import os
import shutil
import stat

import pytest

from graphtrace import TraceError
from graphtrace._output import open_output
from graphtrace.replay.results import results_json
from tests.support import SAMPLES, graphtrace_cli


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.makedirs("trace/inner")
    shutil.copy(next((SAMPLES / "one_process").iterdir()), "trace/x.log")
    os.symlink("trace/x.log", "link")
    os.link("trace/x.log", "hard")
    os.symlink("trace/inner", "inner")
    os.symlink("loop", "loop")
    return tmp_path


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def assert_refused(home, *args, words="is one of the inputs"):
    before = contents(home)
    result = graphtrace_cli(*args)
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr
    assert contents(home) == before


@pytest.mark.parametrize("command", ["render trace", "export trace", "diff trace trace", "bench --list trace"])
def test_a_path_through_a_missing_folder(home, command):
    assert_refused(home, *command.split(), "-o", "nope/../trace/x.log")


@pytest.mark.parametrize(
    "path",
    [
        "link",
        "hard",
        "inner/../x.log",
        "nope/../link",
        "a/b/../../hard",
        "trace/x.log/",
        "link/../x.log",
        "loop/../link",
    ],
)
def test_other_ways_to_an_input(home, path):
    before = contents(home)
    with pytest.raises(TraceError), open_output(path, ["trace/x.log"]) as stream:
        stream.write(b"lost")
    assert contents(home) == before


@pytest.mark.parametrize("command", ["draw", "extract"])
def test_a_link_among_the_files_of_an_output_folder(home, command):
    first = graphtrace_cli(command, "trace", "-o", "out").stdout.split()[0]
    os.remove(first)
    os.symlink("../trace/x.log", first)
    assert_refused(home, command, "trace", "-o", "nope/../out")


def test_bench_results_and_imported_modules_are_inputs(home):
    (home / "results.json").write_text(results_json([]))
    (home / "ops.py").write_text("import torch")
    assert_refused(home, "render", "trace", "--bench", "results.json", "-o", "nope/../results.json")
    assert_refused(home, "bench", "trace", "--list", "--import", "ops.py", "-o", "ops.py")


def test_logs_and_journals_that_were_not_named(home):
    shutil.copytree(SAMPLES / "hang", "other")
    shutil.copy("trace/x.log", "other/renamed")
    for path in (next(home.glob("other/*.log.xz")), next(home.glob("other/*.journal.xz")), "other/renamed"):
        assert_refused(home, "export", "trace", "-o", path, words="is part of a trace")


def test_a_pipe_is_written_to_and_not_replaced(home):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    with open_output("nope/../pipe") as stream:
        stream.write(b"hello")
    assert os.read(reader, 9) == b"hello" and stat.S_ISFIFO(os.stat("pipe").st_mode)
    os.close(reader)


@pytest.mark.parametrize("system", ["linux", "without O_TMPFILE", "without hard links"])
def test_a_file_appears_whole_or_not_at_all(tmp_path, monkeypatch, system):
    if system == "without O_TMPFILE":
        monkeypatch.delattr(os, "O_TMPFILE")
    elif system == "without hard links":
        monkeypatch.setattr(os, "link", lambda *_, **__: os.close(-1))
    with open_output(tmp_path / "out") as stream:
        stream.write(b"first")
    with pytest.raises(KeyboardInterrupt), open_output(tmp_path / "out") as stream:
        stream.write(b"second")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {tmp_path / "out": b"first"}
