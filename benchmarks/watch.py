"""The CPU share of following a job, after a minute and after an hour of it: python -m benchmarks.watch [RANKS]

The job is played from a real DDP recording, at ten steps a second, on a clock of its own. Each refresh is real.
"""

import sys
import tempfile
import time
from pathlib import Path

from tests.watch.played import PlayedJob

MEASURED_S = 120


def cpu_seconds(job, seconds):
    """Of each refresh."""
    spent = []
    for _ in range(seconds):
        job.run(1, watched=False)
        began = time.process_time()
        job.refresh()
        spent.append(time.process_time() - began)
    return spent


def report(label, spent):
    print(f"{label}: {sum(spent) / len(spent):.1%} of a core; longest refresh {max(spent):.2f} s", flush=True)


with tempfile.TemporaryDirectory() as folder:
    job = PlayedJob(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 64, is_here=True, patience_s=30)
    for label, age_s in (("after a minute", 60), ("after an hour", 3600)):
        job.run(age_s - job.seconds, watched=False)
        print(f"catching up to second {age_s}: {cpu_seconds(job, 1)[0]:.2f} s")
        report(label, cpu_seconds(job, MEASURED_S))
    spent, pace = [], job.steps_a_second
    for _ in range(MEASURED_S // 5):
        for job.steps_a_second, seconds in ((pace, 1), (0, 4)):
            spent += cpu_seconds(job, seconds)
    report("pausing for 4 s in every 5", spent)
    job.steps_a_second = pace
    stalled_at = job.stall(1).seconds
    report("in a hang", cpu_seconds(job, MEASURED_S))
    for second, finding in job.errors():
        print(f"{second - stalled_at} s into it, with a patience of 30: {finding.message}")
