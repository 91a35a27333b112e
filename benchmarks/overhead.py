"""What recording costs.

python benchmarks/overhead.py calls      time added to the smallest compiled call
python benchmarks/overhead.py long-run   disk, memory and tlparse's files for 2 million executions
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click

# Twice the number at which a caller drains, so that every round pays for its own drains.
CALLS_A_ROUND = 8192
CALLS_A_TURN = 256
# Past the single records, which are a fixed cost for each process.
WARM_UP_CALLS = 5000


def smallest_call():
    import torch

    torch.set_num_threads(1)
    function, x = torch.compile(lambda x: x + 1), torch.ones(1)

    def run(calls):
        for _ in range(calls):
            function(x)

    return run


def wrappers():
    from torch._inductor.output_code import CompiledFxGraph
    from torch._logging import trace_structured

    recorded = CompiledFxGraph.__call__
    bare = recorded.__wrapped__

    def logged(self, inputs):
        metadata = {"name": "execution", "encoding": "json"}
        trace_structured("artifact", lambda: metadata, payload_fn=lambda: {"graph": "graph_0"}, expect_trace_id=False)
        return bare(self, inputs)

    return CompiledFxGraph, {"bare": bare, "recorded": recorded, "trace_structured": logged}


@click.group(help=__doc__)
def main():
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"


@main.command()
@click.option("--rounds", default=20, show_default=True)
def calls(rounds):
    """Alternates the three ways in one process. Times are CPU times."""
    folder = os.environ["TORCH_TRACE"] = tempfile.mkdtemp()
    run = smallest_call()
    run(WARM_UP_CALLS)
    graph_class, ways = wrappers()

    def seconds_a_call(name):
        graph_class.__call__ = ways[name]
        started = time.thread_time()
        run(CALLS_A_TURN)
        return (time.thread_time() - started) / CALLS_A_TURN

    times = {name: [] for name in ways}
    elsewhere = time.process_time() - time.thread_time()
    for _ in range(rounds):
        # Short turns, so that whatever else the machine does slows both alike.
        turns = [(seconds_a_call("bare"), seconds_a_call("recorded")) for _ in range(CALLS_A_ROUND // CALLS_A_TURN)]
        times["bare"].append(statistics.fmean(bare for bare, _ in turns))
        times["recorded"].append(statistics.fmean(recorded for _, recorded in turns))
    # The recorder's thread works during every round, and all of that is its cost.
    drain = (time.process_time() - time.thread_time() - elsewhere) / (rounds * CALLS_A_ROUND)
    # Only now, since that thread also works for each record that PyTorch logs.
    times["trace_structured"] = [seconds_a_call("trace_structured") for _ in range(rounds)]
    times["recorded"] = [seconds + drain for seconds in times["recorded"]]
    shutil.rmtree(folder)
    print(f"{rounds} rounds; medians, and quartiles of the ratio to bare")
    for name, seconds in times.items():
        low, middle, high = statistics.quantiles([own / bare for own, bare in zip(seconds, times["bare"], strict=True)])
        print(f"{name:17}{statistics.median(seconds) * 1e6:7.2f} µs a call  {middle:6.3f} ({low:.3f} to {high:.3f})")
    print(f"{drain * 1e6:.2f} µs of a recorded call are on the recorder's thread")


@main.command(hidden=True)
@click.argument("executions", type=int)
def job(executions):
    """Prints the resident memory in KiB after each tenth. The peak would be the compile's, and hide any growth."""
    run = smallest_call()
    for _ in range(10):
        run(executions // 10)
        print(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())], text=True))


def record(folder, executions, **env):
    command = [sys.executable, __file__, "job", str(executions)]
    memory = subprocess.check_output(command, env={**os.environ, "TORCH_TRACE": str(folder), **env}).split()
    [log] = folder.iterdir()
    report = folder.with_suffix(".tlparse")
    tlparse = Path(sys.executable).with_name("tlparse")
    subprocess.run([tlparse, "--strict", "--no-browser", "-o", report, log], check=True, capture_output=True)
    return log.stat().st_size, sum(path.is_file() for path in report.rglob("*")), list(map(int, memory))


@main.command()
@click.option("--executions", default=2_000_000, show_default=True)
def long_run(executions):
    """Compares a long recorded job with a short one without graphtrace."""
    import graphtrace

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        record(folder / "fills-the-cache", 10)
        plain_bytes, plain_files, _ = record(folder / "plain", 10, GRAPHTRACE="0")
        size, files, memory = record(folder / "recorded", executions)
        kept = len(graphtrace.load_trace(folder / "recorded").ranks[0].executions)
    print(f"kept             {kept:,} of {executions:,} executions")
    print(f"disk             {(size - plain_bytes) / executions:.1f} bytes each")
    print(f"memory           {memory[-1] - memory[0]:+,} KiB from the first tenth to the last")
    print(f"tlparse's files  {files - plain_files:+,}")


if __name__ == "__main__":
    main()
