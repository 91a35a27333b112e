"""Graphs written by hand, in the form that PyTorch prints."""

import json
import textwrap

from graphtrace.model import Dump, Graph
from graphtrace.replay.program import Origin
from tests.support import graphtrace_cli, job_environment


def printed(parameters, body):
    body = textwrap.indent(textwrap.dedent(body).replace("aten.", "torch.ops.aten.").strip("\n"), " " * 8)
    return f"class GraphModule(torch.nn.Module):\n    def forward(self, {parameters}):\n{body}\n"


def program_of(post_grad_graph, **others):
    texts = {"post_grad_graph": post_grad_graph, **others}
    dumps = {kind: Dump(kind, kind, text, len(text), text.encode) for kind, text in texts.items()}
    return Origin(Graph("graph_0", kind="inference", dumps=dumps), world_size=2).whole()


def bench_rows(*args, **environment):
    done = graphtrace_cli("bench", *args, "--json", env=job_environment(**environment))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["results"]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
