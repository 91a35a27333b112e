import itertools
import json
import re
import subprocess
import sys
from pathlib import Path

import graphtrace
from tests.support import JOB_TIMEOUT_S, job_environment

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


class Job:
    """What a job of scripts/forks.py left in its folder."""

    def __init__(self, folder):
        self.folder = folder
        self.status = int((folder / "status").read_text())
        self.output = (folder / "output").read_text()
        self.warnings = re.findall(r"^graphtrace: .*", self.output, re.MULTILINE)
        self.logs = sorted(folder.glob("trace/*.log"))
        self.journals = list(folder.glob("trace/*.journal"))
        if self.logs:
            [self.trace] = graphtrace.load_runs(folder / "trace")
            self.rank = self.trace.ranks[0]
            self.problems = sorted(problem.cause for problem in self.trace.problems)

    def went_on(self, warnings):
        return self.status == 0 and len(self.warnings) == warnings and "Traceback" not in self.output

    def assert_tlparse_accepts_it(self, scratch):
        for log in self.logs:
            assert "graphtrace_process" in records(log)[0][0]
            parsed = tlparse("--strict", "-o", scratch / "out", log)
            assert parsed.returncode == 0, parsed.stderr


def run_jobs(script, folder, *names, **env):
    python(SCRIPTS / script, *names, env=job_environment("trace", **env), cwd=folder)
    return lambda name: Job(folder / str(name))


def events_of(rank, part):
    """Those from the mark of this name to the next mark, without the collector's pauses."""
    kinds = [(event.kind, event.name) for event in rank.timeline]
    after = rank.timeline[kinds.index(("mark", part)) + 1 :]
    return [event for event in itertools.takewhile(lambda event: event.kind != "mark", after) if event.kind != "gc"]


def place_of(script, comment):
    """Such as "events.py:12", for the line that ends with this comment."""
    [line] = [
        n for n, text in enumerate((SCRIPTS / script).read_text().split("\n"), 1) if text.endswith(f"# {comment}")
    ]
    return f"{script}:{line}"
