"""The manual's job scripts, with stand-ins for the launchers that leave the trace of a real hang."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import JOB_TIMEOUT_S, ROOT, SAMPLES

TORCHRUN, SLURM = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "watch.md").read_text("utf-8"), re.DOTALL)
HANGS = f'cp -r "{SAMPLES}/stuck_loader" draft; mkdir -p "$TORCH_TRACE"; mv -T draft "$TORCH_TRACE"; '


def run(recipe, folder, **commands):
    for name, script in commands.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    path = os.pathsep.join(map(str, [folder, Path(sys.executable).parent, os.environ["PATH"]]))
    env = os.environ | {"PATH": path, "TMPDIR": str(folder), "SLURM_JOB_ID": "7"}
    options = {"cwd": folder, "env": env, "capture_output": True, "text": True, "timeout": JOB_TIMEOUT_S}
    return subprocess.run(["bash", "-c", recipe], **options)


def test_torchrun_is_ended_at_a_hang(tmp_path):
    done = run(TORCHRUN, tmp_path, torchrun=HANGS + "exec sleep 900")
    assert done.returncode == 143 and "error [hang]" in done.stdout


def test_a_job_that_fails_before_it_writes_leaves_no_watcher(tmp_path):
    assert run(TORCHRUN, tmp_path, torchrun="sleep 1; exit 3").returncode == 3


def test_a_slurm_job_is_requeued_at_a_hang(tmp_path):
    run(SLURM, tmp_path, srun=HANGS + "until [ -s asked ]; do sleep 0.1; done", scontrol='echo "$@" > asked')
    assert (tmp_path / "asked").read_text() == "requeue 7\n"
