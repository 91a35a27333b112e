"""A stream that cannot be written never reads as findings, or as success."""

import os
import subprocess
import sys

import pytest

from tests.support import SAMPLES

COMMANDS = [
    "check hang",
    "check one_process --json",
    "order hang --json",
    "diff hang one_process",
    "draw one_process --format dot -o OUT",
    "extract one_process -o OUT",
    "bench one_process --list",
    "export one_process -o /dev/stdout",
    "--help",
]


def run(command, out, **streams):
    words = [sys.executable, "-m", "graphtrace", *command.replace("OUT", str(out)).split()]
    result = subprocess.run(words, cwd=SAMPLES, text=True, **{"stderr": subprocess.PIPE} | streams)
    return result.returncode, [line for line in (result.stderr or "").splitlines() if "fusion groups" not in line]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_full_disk_gives_one_line_and_a_closed_pipe_none(command, tmp_path):
    with open("/dev/full", "w") as full:
        code, (message,) = run(command, tmp_path, stdout=full)
    assert code == 2 and "No space left on device" in message
    reader, writer = os.pipe()
    os.close(reader)
    assert run(command, tmp_path, stdout=writer) == (141, [])
    os.close(writer)


def test_stdout_that_was_closed_from_the_start(tmp_path):
    code, (message,) = run("check one_process", tmp_path, preexec_fn=lambda: os.close(1))
    assert code == 2 and "cannot write to standard output" in message
    assert run("export one_process -o OUT/t.json", tmp_path, preexec_fn=lambda: os.close(1))[0] == 0


def test_a_full_stream_does_not_cost_the_file(tmp_path):
    with open("/dev/full", "w") as full:
        assert run("export one_process -o OUT/t.json", tmp_path, stderr=full)[0] == 2
        assert run("bench one_process --list -o OUT/b.json", tmp_path, stdout=full)[0] == 2
        assert run("check hang", tmp_path, stdout=full, stderr=full)[0] == 2
    assert sorted(file.name for file in tmp_path.iterdir()) == ["b.json", "t.json"]
