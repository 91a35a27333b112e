"""Running real jobs and the real command."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
JOBS = ROOT / "tests" / "jobs"
SAMPLES = ROOT / "sample_traces"
TRITON_LOG = ROOT / "tests" / "gpu_code" / "triton.log.xz"
PUBLIC_LOGS = ROOT.parent / "shared" / "logs"
JOB_TIMEOUT_S = 900


def graphtrace_cli(*args, **options):
    command = [sys.executable, "-m", "graphtrace", *map(str, args)]
    return subprocess.run(command, capture_output=True, text=True, timeout=JOB_TIMEOUT_S, **options)


def count_lines_run(work):
    """A measure of work that a busy machine does not change."""
    count = 0

    def trace_lines(frame, event, argument):
        nonlocal count
        count += 1
        return trace_lines

    earlier = sys.gettrace()
    sys.settrace(trace_lines)
    try:
        work()
    finally:
        sys.settrace(earlier)
    return count


def job_environment(trace=None, cache_tag=None, **extra):
    """A new `cache_tag` makes PyTorch's graph caches cold; kernels that g++ has built are still shared."""
    env = {name: value for name, value in os.environ.items() if name not in ("TORCH_TRACE", "GRAPHTRACE")}
    env |= {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    # Inductor would spend a second in each process on trying out the processor's vector instructions.
    env["TORCHINDUCTOR_VEC_ISA_OK"] = "1"
    if trace:
        env["TORCH_TRACE"] = str(trace)
    if cache_tag:
        env["TORCH_COMPILE_CACHE_KEY_TAG"] = cache_tag
    return env | {name: str(value) for name, value in extra.items()}


def job_command(script, ranks=1):
    if ranks == 1:
        return [sys.executable, str(script)]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    return [*launcher, "--master-addr=127.0.0.1", f"--master-port={port}", str(script)]


def run_job(script, env, ranks=1, kill_after=None, check=True):
    """Runs to the end, or is killed with SIGKILL a while after each rank has printed `kill_after`."""
    with tempfile.NamedTemporaryFile("w") as output:
        job = subprocess.Popen(job_command(script, ranks), env=env, stdout=output, stderr=subprocess.STDOUT)
        printed = Path(output.name).read_text
        try:
            if kill_after:
                deadline = time.monotonic() + JOB_TIMEOUT_S
                while printed().count(kill_after) < ranks:
                    assert job.poll() is None and time.monotonic() < deadline, printed()
                    time.sleep(0.1)
                time.sleep(4)
            else:
                assert job.wait(JOB_TIMEOUT_S) == 0 or not check, printed()
        finally:
            kill_tree(job)
        return printed()


def kill_tree(job):
    if job.poll() is None:
        # torchrun gives each rank its own session, so killing a process group would miss them.
        children = subprocess.run(["pgrep", "-P", str(job.pid)], capture_output=True, text=True).stdout.split()
        for pid in [job.pid, *map(int, children)]:
            os.kill(pid, signal.SIGKILL)
        job.wait()
