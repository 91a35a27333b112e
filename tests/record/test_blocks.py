"""recording() under a real pytest, with and without TORCH_TRACE."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import graphtrace
from tests.record.helpers import SCRIPTS
from tests.support import JOB_TIMEOUT_S, job_environment

STEPS_OF_ALL_TESTS = 84


@pytest.mark.parametrize("is_traced", [False, True])
def test_the_tests_of_a_user_pass(tmp_path, is_traced):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "--noconftest",
        "-p",
        "no:cacheprovider",
        "--show-capture=no",
        "-s",
        SCRIPTS / "blocks.py",
    ]
    env = job_environment(is_traced and tmp_path / "whole")
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=JOB_TIMEOUT_S)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [line for line in done.stderr.split("\n") if "graphtrace:" in line and "mark()" not in line] == []
    assert not Path(re.search(r"temporary folder (\S+)", done.stdout)[1]).exists()
    if is_traced:
        [whole] = graphtrace.load_runs(tmp_path / "whole")
        assert {problem.cause for problem in whole.problems} == {"marks-lost"}
        assert sum(event.kind == "optimizer" for event in whole.ranks[0].timeline) == STEPS_OF_ALL_TESTS
