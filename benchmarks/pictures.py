"""Draws a 12-layer BERT, forward and backward, cold and warm, and checks that the pictures account for everything.

Then runs the same job with PyTorch's own switches, which need pydot and Graphviz's `dot`, under a time limit.
"""

import importlib.util
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections import Counter
from pathlib import Path

import click

import graphtrace
from graphtrace.ir.kernels import kernel_dumps, map_kernels

JOB = [sys.executable, str(Path(__file__).parent.parent / "tests" / "jobs" / "bert.py")]
TARGET_CPU_S = 10
SWITCHES = {"INDUCTOR_POST_FUSION_SVG": "graph_diagram.svg", "INDUCTOR_ORIG_FX_SVG": "orig_fx_graph_diagram.svg"}
# Counted with no help from graphtrace's parser.
CALL = re.compile(r"^ {8}(?:\w+ = )?(cpp_fused\w*|extern_kernels\.\w+|(?:torch\.ops\.)?aten\.[\w.]+)\(", re.MULTILINE)


def children_cpu():
    return sum(os.times()[2:4])


def environment(layers, cache_tag, **extra):
    settings = {"LAYERS": layers, "TORCH_COMPILE_CACHE_KEY_TAG": cache_tag, "TORCHINDUCTOR_COMPILE_THREADS": 1, **extra}
    return os.environ | {name: str(value) for name, value in settings.items()}


def accounted_for(trace):
    graphs = graphtrace.load_trace(trace).ranks[0].graphs
    complete = [graph.kind for graph in graphs] == ["forward", "backward"]
    for graph in graphs:
        kernels = map_kernels({kind: dump.text for kind, dump in kernel_dumps(graph.dumps).items()})
        in_code = Counter(CALL.findall(graph.dumps["output_code"].text))
        explained = Counter(call.name for call in kernels.calls if call.nodes)
        complete &= (
            in_code == explained and kernels.covered == len(kernels.ops) and not kernels.free - set(kernels.holders)
        )
        print(f"  {graph.kind}, cache {graph.cache}: {in_code.total()} calls in the code. {kernels.coverage}")
    return complete


def drawing_cost(trace, folder, *options):
    before = children_cpu()
    command = [sys.executable, "-m", "graphtrace", "draw", trace, "-o", folder, *options]
    files = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    seconds = children_cpu() - before
    print(f"  graphtrace {' '.join(['draw', *options])}: {len(files)} pictures in {seconds:.1f} CPU s")
    return seconds if len(files) == 4 else float("inf")


def run_switch(switch, layers, limit, folder):
    settings = {switch: 1, "TORCH_COMPILE_DEBUG": 1, "TORCH_COMPILE_DEBUG_DIR": folder, "GRAPHTRACE": 0}
    folder.mkdir()
    before = children_cpu()
    # The limit is on CPU time, so that a busy machine does not count against PyTorch. It holds for `dot` too.
    job = subprocess.run(
        JOB,
        env=environment(layers, uuid.uuid4().hex, **settings),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit, limit)),
        capture_output=True,
        text=True,
    )
    seconds = children_cpu() - before
    outcome = "finished in" if job.returncode == 0 else "stopped after" if seconds > limit - 1 else "failed after"
    pictures = [path for path in folder.rglob(SWITCHES[switch]) if path.stat().st_size]
    print(f"{switch}: {outcome} {seconds:.0f} CPU s with its compile, {len(pictures)} of 2 pictures")
    if outcome == "failed after":
        errors = re.findall(r"^\S*Error.*", job.stdout + job.stderr, re.MULTILINE)
        print(f"  {errors[-1][:200] if errors else f'exit status {job.returncode}'}")


@click.command(help=__doc__)
@click.option("--layers", default=12, show_default=True)
@click.option("--limit", default=300, show_default=True, help="CPU seconds for each switch; 0 skips them.")
@click.option("--traces", type=Path, help="Keep the recordings in this folder, and use those that are there.")
def main(layers, limit, traces):
    passed = True
    cache_tag = uuid.uuid4().hex
    with tempfile.TemporaryDirectory() as scratch:
        for cache in ("cold", "warm"):
            trace = Path(traces or scratch, cache)
            if not trace.exists():
                subprocess.run(JOB, env=environment(layers, cache_tag, TORCH_TRACE=trace), check=True)
            print(f"{layers}-layer BERT, {cache}")
            passed &= accounted_for(trace)
            for options in ((), ("--unfold",)):
                passed &= drawing_cost(trace, Path(scratch, "pictures"), *options) < TARGET_CPU_S
        if limit and not (shutil.which("dot") and importlib.util.find_spec("pydot")):
            print("PyTorch's switches were not run: they need pydot and Graphviz's dot")
        elif limit:
            for switch in SWITCHES:
                run_switch(switch, layers, limit, Path(scratch, switch))
    if not passed:
        sys.exit(f"Missed: every call and op accounted for, and four pictures in {TARGET_CPU_S} CPU s")


if __name__ == "__main__":
    main()
