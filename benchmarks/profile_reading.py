"""Times commands on a large profile: python -m benchmarks.profile_reading FOLDER [--megabytes N] [--kernels N]

The profile is made up, in Kineto's layout: each kernel has an op with an inner op, a launch, and two flow events.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

GRAPHS = 40
HEAD = '{\n  "schemaVersion": 1,\n  "deviceProperties": [],\n  "baseTimeNanoseconds": 1790857026000000000,\n'
EVENT = """  {{
    "ph": "X", "cat": "{}", "name": "{}", "pid": {}, "tid": {},
    "ts": {:.3f}, "dur": {:.3f},
    "args": {{
      "External id": {}, {}
    }}
  }},
"""
FLOW = '  {{\n    "ph": "{}", "id": {}, "pid": {}, "tid": {}, "ts": {:.3f},\n    "cat": "ac2g", "name": "ac2g"\n  }},\n'
OF_OP = '"Record function id": 0, "Ev Idx": 0'
OF_KERNEL = '"device": 0, "stream": 7, "registers per thread": 16, "grid": [64, 1, 1], "block": [128, 1, 1]'


def call_events(call: int, kernels: int):
    start, first_id = 7e12 + call * (kernels * 40 + 30), call * (2 * kernels + 2) + 1

    def on_host(name, at, duration, number, category="cpu_op", args=OF_OP):
        return EVENT.format(category, name, 4000, 4000, at, duration, number, args)

    yield on_host(f"Torch-Compiled Region: {call % GRAPHS}/0", start, kernels * 40 + 20, first_id)
    yield on_host(f"## Call CompiledFxGraph f{call % GRAPHS:051} ##", start + 5, kernels * 40 + 10, first_id + 1)
    for kernel in range(kernels):
        at, number = start + 10 + kernel * 40, first_id + 2 + 2 * kernel
        name = f"triton_poi_fused_add_mul_{kernel}" if kernel % 3 else "sm90_xmma_gemm_bf16bf16_bf16f32_tn_n"
        yield on_host(name if kernel % 3 else "aten::mm", at, 30, number)
        yield on_host("aten::empty", at + 1, 3, number + 1)
        yield on_host("cudaLaunchKernel", at + 10, 6, number, "cuda_runtime", f'"correlation": {number}')
        yield FLOW.format("s", number, 4000, 4000, at + 10)
        yield EVENT.format(
            "kernel", name, 0, 7, at + 500, 20 + call % 7, number, f'"correlation": {number}, {OF_KERNEL}'
        )
        yield FLOW.format("f", number, 0, 7, at + 500)


def write_profile(path: Path, size: int, kernels: int) -> int:
    calls = 0
    with path.open("w") as file:
        written = file.write(HEAD + '  "traceEvents": [\n')
        while written < size:
            written += file.write("".join(call_events(calls, kernels)))
            calls += 1
        file.write('  {"name": "Record Window End", "ph": "i", "pid": "", "tid": "", "ts": 0}\n  ]\n}\n')
    return calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--kernels", type=int, default=30, help="in each call of a graph")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    profile, report = options.folder / "profile.json", options.folder / "report.html"
    calls = write_profile(profile, options.megabytes * 10**6, options.kernels)
    print(f"{profile.stat().st_size / 1e6:,.0f} MB, {calls:,} calls, {calls * options.kernels:,} kernels")
    started = time.monotonic()
    command = subprocess.Popen([sys.executable, "-m", "graphtrace", "render", profile, "-o", report])
    _, status, usage = os.wait4(command.pid, 0)
    figures = f"{time.monotonic() - started:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} CPU s"
    print(f"render: {figures}, {usage.ru_maxrss / 1024:,.0f} MiB at most, exit status {status}")
    profile.unlink()


if __name__ == "__main__":
    main()
