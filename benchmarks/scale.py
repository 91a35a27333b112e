"""Times graphtrace beside tlparse, as whole processes: python -m benchmarks.scale FOLDER [CASE...]

FOLDER keeps the inputs (35 GB for all) from one run to the next. Needs Linux, to add up the memory of worker processes.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.inputs import MULTIPLIED, ODD_RANK, make

BIN = Path(sys.executable).parent
RENDER = [BIN / "graphtrace", "render", "{input}", "-o", "{output}"]
CHECK = [BIN / "graphtrace", "check", "{input}"]
TLPARSE = [BIN / "tlparse", "--no-browser", "-o", "{output}"]
# input: (repeats, commands)
CASES = {
    "64-ranks": (5, {"render": RENDER, "tlparse": [*TLPARSE, "--all-ranks-html", "{input}"]}),
    "one-rank": (
        9,
        {"render --no-pictures": [*RENDER, "--no-pictures"], "render": RENDER, "tlparse": [*TLPARSE, "{log}"]},
    ),
    "trainer": (9, {"render": RENDER, "tlparse": [*TLPARSE, "{log}"]}),
    "10x-dumps": (3, {"render --no-pictures": [*RENDER, "--no-pictures"]}),
    "200k-executions": (3, {"render": RENDER}),
    "2m-executions": (3, {"check": CHECK, "render": RENDER}),
    "102-ranks": (3, {"check": CHECK, "render": RENDER}),
    "1024-ranks": (1, {"check": CHECK, "render": RENDER}),
}
CASES |= {name: (1, {"check": CHECK, "render": RENDER}) for name in MULTIPLIED if "small" in name}


def memory_kib(pid):
    """Of a process and its children, shared pages counted once."""
    with suppress(OSError, StopIteration):
        lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        own = next(int(line.split()[1]) for line in lines if line.startswith("Pss:"))
        children = (
            child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
        )
        return own + sum(map(memory_kib, children))
    return 0


def own_peak_kib(pid):
    """The figure from wait4 would count this script's memory too, which the process has until exec."""
    with suppress(OSError, StopIteration):
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM:"))
    return 0


def measure(command, trace, output):
    """Wall seconds, CPU seconds, peak MiB of all its processes and of the main one, output MB, and what it printed."""
    shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)
    places = {"input": trace, "output": output, "log": next(trace.glob("*.log"))}
    printed = output.with_suffix(".txt")
    with open(printed, "w") as stream:
        started = sampled = time.perf_counter()
        process = subprocess.Popen([str(part).format(**places) for part in command], stdout=stream, stderr=stream)
        peak = own_peak = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            time.sleep(0.004 if time.perf_counter() < started + 5 else 0.1)
            own_peak = max(own_peak, own_peak_kib(process.pid))
            if time.perf_counter() > sampled + max(0.25, (sampled - started) / 10):
                peak, sampled = max(peak, memory_kib(process.pid)), time.perf_counter()
        wall = time.perf_counter() - started
    _, status, usage = ended
    assert os.waitstatus_to_exitcode(status) in (0, 1), printed.read_text()
    size = sum(file.stat().st_size for file in [output, *output.rglob("*")] if file.is_file())
    return (
        wall,
        usage.ru_utime + usage.ru_stime,
        max(peak, own_peak) / 1024,
        own_peak / 1024,
        size / 1e6,
        printed.read_text(),
    )


def main(folder, names):
    print("| Input | MB | Command | Wall s | CPU s | Peak MiB | Main process | Output MB |")
    print("|---|--:|---|--:|--:|--:|--:|--:|")
    for name in names:
        repeats, commands = CASES[name]
        trace = make(folder, name)
        size = sum(file.stat().st_size for file in trace.iterdir()) / 1e6
        rounds = [
            {label: measure(c, trace, folder / "output") for label, c in commands.items()} for _ in range(repeats)
        ]
        for label in commands:
            *columns, printed = zip(*(results[label] for results in rounds), strict=True)
            if label == "check" and name.endswith("-ranks"):
                assert f"rank {ODD_RANK} " in printed[0].lower(), "the planted fault was not found"
            wall, cpu, peak, own_peak, written = map(statistics.median, columns)
            figures = f"{wall:.2f} | {cpu:.2f} | {peak:.0f} | {own_peak:.0f} | {written:.2f}"
            print(f"| {name} | {size:.0f} | {label} | {figures} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(f"{__doc__}\nCases: {' '.join(CASES)}")
    main(Path(sys.argv[1]).resolve(), sys.argv[2:] or CASES)
