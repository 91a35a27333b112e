"""`graphtrace watch`."""

import gc
import math
import os
import time

import click

from graphtrace._text import printable
from graphtrace.cli.kinds import kinds_option
from graphtrace.cli.options import keep_secrets_option
from graphtrace.model import TraceError
from graphtrace.report.terminal_watch import display
from graphtrace.watch.checker import Refresh
from graphtrace.watch.follower import Follower

_REFRESH_S = 1.0


def _patience_ns(_context: click.Context, _option: click.Parameter, seconds: float | None) -> int | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise click.BadParameter(f"{seconds:g} is no time to wait; give a number of seconds above 0.")
    return None if seconds is None else math.ceil(min(seconds, 1e9) * 1e9)


@click.command(short_help="Follow a running job.")
@click.argument("path")
@kinds_option("--exit-on", help="Exit with 1 at the first finding of this kind. Repeat it, or list kinds with commas.")
@click.option(
    "--patience",
    "patience_ns",
    type=float,
    metavar="SECONDS",
    callback=_patience_ns,
    help="How long a rank may stand still before it counts as hung. The default is 2 minutes, or 5 where the pause "
    "looks meant, as for a checkpoint. A compile always gets 30.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@keep_secrets_option
def watch(path: str, exit_on: frozenset[str], patience_ns: int | None, as_json: bool, keep_secrets: bool) -> int:
    """Follow the job that writes to the folder PATH, which need not exist yet, until the job ends.

    Shows its step, where its ranks are, and each finding once. It never signals the job.
    """
    if os.path.exists(path) and not os.path.isdir(path):
        raise click.BadParameter(f"{path} is no folder; name the one that TORCH_TRACE points to.", param_hint="PATH")
    follower = Follower(path, patience_ns, mask_secrets=not keep_secrets)
    gc.freeze()
    with display(path, as_json=as_json) as output:
        while True:
            began = time.monotonic()
            refresh = _refresh(follower)
            warnings = [f"graphtrace: warning: {printable(str(problem))}" for problem in refresh.problems]
            output.show(refresh.status, refresh.findings, warnings, refresh.secrets)
            if any(finding.kind in exit_on for finding in refresh.findings):
                return 1
            if refresh.status.state == "ended":
                return 0
            time.sleep(max(_REFRESH_S - (time.monotonic() - began), _REFRESH_S / 10))


def _refresh(follower: Follower) -> Refresh:
    """Python's own exit code for a fault is 1, on which a job script would stop a healthy job."""
    try:
        return follower.refresh(time.time_ns())
    except TraceError:
        raise
    except Exception as error:
        raise TraceError(f"cannot go on watching ({error!r}); `graphtrace check` may tell more") from error
