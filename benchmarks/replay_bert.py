"""Checks that the generated kernel calls of a 12-layer BERT collapse to a few rows, and that all of those run.

python benchmarks/replay_bert.py [TRACE]    (without TRACE, tests/jobs/bert.py is recorded first)
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from pathlib import Path

import graphtrace

JOB = Path(__file__).parent.parent / "tests" / "jobs" / "bert.py"
MOST_ROWS = 30


def record(folder):
    cold = {"TORCH_TRACE": folder, "LAYERS": "12", "TORCH_COMPILE_CACHE_KEY_TAG": uuid.uuid4().hex}
    subprocess.run([sys.executable, str(JOB)], env=os.environ | cold, check=True)
    return folder


def bench(trace, *options):
    start = time.monotonic()
    command = [sys.executable, "-m", "graphtrace", "bench", trace, "--json", *options]
    rows = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["results"]
    return rows, time.monotonic() - start


def main(trace):
    codes = [graph.dumps["output_code"].text for graph in graphtrace.load_trace(trace).ranks[0].graphs]
    calls = sum(len(re.findall(r"^ +cpp_fused\w*\(", code, re.MULTILINE)) for code in codes)
    rows, seconds = bench(trace, "--kernels")
    counted = sum(row["count"] for row in rows)
    outcomes = Counter(
        row["error"] or {True: "match", False: "mismatch", None: "not compared"}[row["matches"]] for row in rows
    )
    print(f"{calls} generated calls; {len(rows)} rows that count {counted}; {dict(outcomes)}; {seconds:.0f} s")
    return len(rows) > MOST_ROWS or counted != calls or not set(outcomes) <= {"match", "not compared"}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else record(scratch)))
