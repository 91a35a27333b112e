"""The real command beside one real job, tests/jobs/watched.py, in several ways at once."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress

from tests.support import JOB_TIMEOUT_S, JOBS, SAMPLES, graphtrace_cli, job_command, job_environment, kill_tree


def wait_until(condition):
    deadline = time.monotonic() + JOB_TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def mirror_with_late_journals(source, target, stop):
    """As another host may see it: logs grow, and a journal stays as it was when it was first seen."""
    target.mkdir()
    while not stop.wait(0.3):
        for file in source.iterdir():
            copy = target / file.name
            if file.suffix == ".log":
                with open(copy, "ab") as grown:
                    grown.write(file.read_bytes()[grown.tell() :])
            elif not copy.exists():
                with suppress(FileNotFoundError):
                    shutil.copy(file, copy)


def drain(terminal, screen):
    with suppress(OSError):
        while data := os.read(terminal, 1 << 16):
            screen.append(data)


def test_a_checkpoint_a_restart_a_hang_and_ranks_that_cannot_meet(tmp_path):
    trace, screen, stop = tmp_path / "not yet" / "trace", [], threading.Event()
    with ExitStack() as stack:

        def watch(name, folder, *options, stdout=None):
            output = stdout or stack.enter_context(open(tmp_path / name, "w"))
            command = [sys.executable, "-m", "graphtrace", "watch", folder, *options]
            env = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
            watcher = subprocess.Popen(command, stdout=output, stderr=output, env=env)
            stack.callback(kill_tree, watcher)
            return watcher

        to_the_end = watch("lines", trace)
        by_default = watch("json", trace, "--json", "--exit-on", "hang")
        wait_until(lambda: "waiting for a job" in (tmp_path / "lines").read_text())
        *launcher, script = job_command(JOBS / "watched.py", 2)
        command, output = [*launcher, "--max-restarts=1", script], subprocess.DEVNULL
        job = subprocess.Popen(command, env=job_environment(trace), cwd=tmp_path, stdout=output, stderr=output)
        stack.callback(kill_tree, job)
        wait_until(lambda: (tmp_path / "warm").exists() or job.poll() is not None)

        threading.Thread(target=mirror_with_late_journals, args=(trace, tmp_path / "mirror", stop)).start()
        stack.callback(stop.set)
        terminal, its_end = pty.openpty()
        impatient = [watch("", trace, "--exit-on", "hang", "--patience", "6", stdout=its_end)]
        os.close(its_end)
        stack.callback(os.close, terminal)
        (reader := threading.Thread(target=drain, args=(terminal, screen))).start()
        wait_until(lambda: len(list(tmp_path.glob("mirror/*.log"))) == 4 and time.sleep(0.5) is None)
        impatient.append(watch("late", tmp_path / "mirror", "--exit-on", "hang", "--patience", "6"))
        assert [watcher.wait(JOB_TIMEOUT_S) for watcher in impatient] == [1, 1] and (tmp_path / "stuck").exists()
        reader.join()

        (tmp_path / "go on").touch()
        assert by_default.wait(JOB_TIMEOUT_S) == 1
        assert job.poll() is None and to_the_end.poll() is None
        kill_tree(job)
        assert to_the_end.wait(JOB_TIMEOUT_S) == 0

    shown = b"".join(screen).decode()
    for text in (shown, (tmp_path / "late").read_text()):
        assert len(re.findall(r"At step 150, rank 1 has been in Rows.__getitem__ \(watched.py:\d+\)", text)) == 1
    assert "\x1b[2K" in shown and shown.count("a step") > 3 and shown.rstrip().endswith("\x1b[?25h")

    records = [json.loads(line) for line in (tmp_path / "json").read_text().splitlines()]
    found = [(each["kind"], each["ranks"], each["step"]) for each in records if each.get("severity") == "error"]
    assert found[0] == ("crashed", [1], 40) and [step for kind, _, step in found if kind == "hang"] == [152]
    assert [each["kind"] for each in records if each["type"] == "finding"].count("graph-break") == 1
    statuses = [each for each in records if each["type"] == "status"]
    assert statuses[0]["state"] == "waiting" and {each["restart"] for each in statuses} == {0, 1}
    assert any(each["step_ns"] and each["step_ns"] >= 50_000_000 for each in statuses)
    stuck = {"ranks": [1], "step": 150}.items()
    assert any(stuck <= place.items() and place["still_ns"] for each in statuses for place in each["places"])

    lines = (tmp_path / "lines").read_text()
    assert "\x1b" not in lines and lines.count("[hang]") == 1 and " · ended" in lines.splitlines()[-1]


def test_a_job_whose_compiles_gave_no_graph_is_told_so_while_it_runs(tmp_path):
    trace, output = tmp_path / "trace", subprocess.DEVNULL
    job = subprocess.Popen(job_command(JOBS / "endless_eager.py"), env=job_environment(trace), stderr=output)
    try:
        watcher = graphtrace_cli("watch", trace, "--json", "--exit-on", "nothing-compiled")
        assert watcher.returncode == 1 and job.poll() is None
    finally:
        kill_tree(job)
    statuses = [each for each in map(json.loads, watcher.stdout.splitlines()) if each["type"] == "status"]
    assert statuses[-1]["step"] >= 8


def test_a_job_that_is_over_is_judged_at_once():
    healthy = graphtrace_cli("watch", SAMPLES / "one_process", "--exit-on", "hang")
    assert (healthy.returncode, healthy.stderr) == (0, "") and "step 6" in healthy.stdout.splitlines()[-1]
    packed = graphtrace_cli("watch", SAMPLES / "stuck_loader", "--exit-on", "hang")
    assert packed.returncode == 1 and "rank 1 has been in Tokens.__getitem__" in packed.stdout


def test_mistakes_are_refused(tmp_path):
    for arguments in ([tmp_path, "--patience", "0"], [tmp_path, "--exit-on", "hung"], [__file__]):
        refused = graphtrace_cli("watch", *arguments)
        assert refused.returncode == 2 and refused.stderr.count("\n") == 1
