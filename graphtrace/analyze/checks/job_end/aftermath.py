"""What became of the other ranks: their waits failed, or they were ended. It is always an effect, and blames no one."""

from __future__ import annotations

from graphtrace.analyze.causes import FailedWaits, UnmatchedCollectives
from graphtrace.analyze.check_results import Linked, Results
from graphtrace.analyze.checks.job_end.ending import Ending
from graphtrace.analyze.checks.job_end.wording import grouped, longest, who
from graphtrace.analyze.evidence.last_state.errors import WaitError
from graphtrace.analyze.evidence.last_state.standing import Fate, Standing
from graphtrace.analyze.finding import Finding
from graphtrace.analyze.wording import sentence


def aftermath(end: Ending, told: list[Standing]) -> Results:
    """`told` are the ranks whose end the cause has told."""
    skipped = set(told)
    rest = [each for each in end.unfinished if each not in skipped]
    failed = [each for each in rest if each.fate is Fate.RAISED or each.has_failed_call]
    if not failed:
        return
    silent = [each for each in rest if each.fate is Fate.SILENT and not each.has_failed_call]
    parts = [_failure(group) for group in grouped(failed, lambda each: (each.process.error, each.wait_error))]
    aborted = end.conflict is not None and not end.conflict.is_deadlock and end.lost_a_peer
    how = "as when gloo aborts on unequal sizes" if aborted else "as after a launcher's SIGTERM"
    ended = f"; {who(silent)} ended without an exit, {how}" if silent else ""
    finding = Finding("crashed", "error", sentence("; ".join(parts) + ended))
    groups = [UnmatchedCollectives(group) for group in end.conflict.groups] if end.conflict else []
    yield Linked(finding, follows_from=[FailedWaits(), *groups], is_aftermath=True)


def _failure(group: list[Standing]) -> str:
    error = group[0].process.error
    raised = f" and raised {error}" if error else ""
    match group[0].wait_error:
        case WaitError.TIMEOUT:
            return f"{who(group)} timed out after {longest(group)}{raised}"
        case WaitError.LOST_PEER:
            return f"{who(group)} lost a peer{raised}"
    return f"{who(group)} raised {error}" if error else f"the wait of {who(group)} failed"
