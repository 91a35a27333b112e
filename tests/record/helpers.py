import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

from tests.support import JOB_TIMEOUT_S

SCRIPTS = Path(__file__).parent / "scripts"
RECORD = re.compile(r"^V\d{4} \S+ \d+ \S+\] (\{.*)((?:\n\t.*)*)", re.MULTILINE)


def python(*arguments, env, cwd=None):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True, timeout=JOB_TIMEOUT_S)
    assert done.returncode == 0, done.stderr
    return done


def records(log):
    """Each record's envelope and payload."""
    return [(json.loads(envelope), payload) for envelope, payload in RECORD.findall(log.read_text())]


def artifacts(log, name):
    return [json.loads(text) for envelope, text in records(log) if envelope.get("artifact", {}).get("name") == name]


def runs_of(rank):
    """The executions as (function, outcome, repeats)."""
    groups = itertools.groupby((execution.graph.function, execution.outcome) for execution in rank.executions)
    return [(*key, len(list(group))) for key, group in groups]


def tlparse(*arguments):
    command = [Path(sys.executable).with_name("tlparse"), "--no-browser", "--overwrite", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=JOB_TIMEOUT_S)
