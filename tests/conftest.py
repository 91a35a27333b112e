import os
import shutil
import uuid
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from tests.support import JOBS, PUBLIC_LOGS, job_environment, run_job

pytest_plugins = ["tests.browser"]

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")

RANKS = {"hang": 3} | dict.fromkeys(
    ["config_drift", "ddp", "fsdp2", "nothing_compiled", "skipped_graph", "straggler", "swapped_ids"], 2
)
KILL_AFTER = {"hang": "finished step 4"}


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """`recorded("ddp", "warm")` is the trace folder of tests/jobs/ddp.py, recorded once for all tests.

    Set GRAPHTRACE_TEST_TRACES to a folder to keep the recordings from one run of the tests to the next.
    """
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    root = Path(os.environ.get("GRAPHTRACE_TEST_TRACES") or shared / "recordings")

    def record(job, cache="cold", *, ranks=None, check=True, **env):
        home = root / "-".join([job, *(f"{name}={value}" for name, value in sorted(env.items()))])
        home.mkdir(parents=True, exist_ok=True)
        if cache == "warm":
            record(job, "cold", ranks=ranks, check=check, **env)
        trace, done, tag = home / cache, home / f"{cache}.done", home / "tag"
        with FileLock(home / "lock"):
            if not done.exists():
                shutil.rmtree(trace, ignore_errors=True)
                if cache == "cold":
                    tag.write_text(uuid.uuid4().hex)
                if cache == "off":
                    env |= {"TORCHINDUCTOR_FX_GRAPH_CACHE": 0, "TORCHINDUCTOR_AUTOGRAD_CACHE": 0}
                environment = job_environment(trace, None if cache == "off" else tag.read_text(), **env)
                run_job(JOBS / f"{job}.py", environment, ranks or RANKS.get(job, 1), KILL_AFTER.get(job), check)
                done.touch()
        return trace

    return record


@pytest.fixture(scope="session")
def public_logs():
    if not PUBLIC_LOGS.is_dir():
        pytest.skip("tlparse's test logs are not in ../shared/logs")
    return PUBLIC_LOGS
