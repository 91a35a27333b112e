"""Graphviz that is slow, interrupted or broken."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from graphtrace.draw.graphviz import Graphviz
from tests.report.models import everything_in
from tests.support import SAMPLES, graphtrace_cli

TRACE = SAMPLES / "one_process"
# Stand-ins for pygraphviz. The first holds the interpreter's lock for good, as Graphviz does on a huge graph.
ENDLESS = """
import pathlib, re
class AGraph:
    def __init__(self, string): self.graph = string
    def draw(self, **_):
        if "n0" in self.graph:
            pathlib.Path(__file__).with_name("busy").touch()
            re.match("(a+)+b", "a" * 99)
        return b'{"bb": "0,0,1,1"}'
"""
BROKEN = {"raises": "raise OSError('libgvc.so.6: no such file')", "crashes": "import os; os.kill(os.getpid(), 9)"}


def with_pygraphviz(folder, source):
    """An environment with no other Graphviz. Every process that is started in it can be found by `processes_of`."""
    (folder / "pygraphviz.py").write_text(source)
    return os.environ | {"PYTHONPATH": str(folder), "PATH": str(folder)}


def processes_of(folder):
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [environment.parent.name] * (f"PYTHONPATH={folder}\0".encode() in environment.read_bytes())
    return found


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("command", ["draw", "render"])
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", -15), ("SIGKILL", -9)])
def test_a_signal_leaves_no_process_and_no_file(tmp_path, command, name, code):
    words = [sys.executable, "-m", "graphtrace", command, TRACE, "-o", tmp_path / "out" / "result"]
    job = subprocess.Popen(
        words,
        env=with_pygraphviz(tmp_path, ENDLESS),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        wait_until((tmp_path / "busy").exists)
        job.send_signal(getattr(signal, name))
        assert b"Traceback" not in job.communicate(timeout=30)[1]
        assert job.returncode == code
        wait_until(lambda: not processes_of(tmp_path))
    finally:
        for pid in processes_of(tmp_path):
            os.kill(int(pid), signal.SIGKILL)
    assert not (tmp_path / "out").exists()


def test_the_time_limit_is_announced_and_kept(tmp_path):
    options = "--view", "kernels", "--filter", "graph_0", "--timeout", "4"
    result = graphtrace_cli("draw", TRACE, "-o", tmp_path / "out", *options, env=with_pygraphviz(tmp_path, ENDLESS))
    assert (result.returncode, result.stdout, processes_of(tmp_path)) == (2, "", [])
    assert "with a time limit of 4 s" in result.stderr
    assert "not drawn: its layout passed the time limit of 4 s; raise --timeout" in result.stderr


def test_the_real_graphviz_is_stopped_and_the_next_graph_is_laid_out():
    generator = random.Random(0)
    edges = " ".join(f"{generator.randrange(head)} -> {head}" for head in [*range(1, 20_000)] * 3)
    with Graphviz() as graphviz:
        graphviz.start()
        with pytest.raises(TimeoutError):
            graphviz.run(f"digraph {{ {edges} }}", 0.5)
        assert len(graphviz.run("digraph { a -> b }", 60)["objects"]) == 2


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_graphviz_costs_only_the_pictures(tmp_path, fault):
    environment = with_pygraphviz(tmp_path, BROKEN[fault])
    drawn = graphtrace_cli("draw", TRACE, "-o", tmp_path / "out", env=environment)
    rendered = graphtrace_cli("render", TRACE, "-o", tmp_path / "report.html", env=environment)
    assert (drawn.returncode, drawn.stderr.count("\n"), rendered.returncode) == (2, 1, 0)
    report = everything_in(tmp_path / "report.html")
    assert all("Graphviz does not work here" in text for text in (drawn.stderr, rendered.stderr, report))
    assert '"remarks":' in report and '<svg xmlns="http://www.w3.org/2000/svg" width' not in report


def test_dot_on_the_path_is_the_fallback(tmp_path):
    layout = "pygraphviz.AGraph(string=sys.stdin.read()).draw(format=sys.argv[1][2:], prog='dot')"
    (tmp_path / "dot").write_text(f"#!{sys.executable} -I\nimport sys, pygraphviz\nsys.stdout.buffer.write({layout})")
    (tmp_path / "dot").chmod(0o755)
    for folder, environment in (("usual", None), ("fallback", with_pygraphviz(tmp_path, BROKEN["raises"]))):
        graphtrace_cli("draw", TRACE, "-o", tmp_path / folder, "--filter", "graph_0", env=environment, check=True)
    usual, fallback = ({f.name: f.read_text() for f in (tmp_path / name).iterdir()} for name in ("usual", "fallback"))
    assert usual == fallback != {}
