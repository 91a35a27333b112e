"""The findings as the top of the report shows them, and the places in it that they lead to."""

from typing import TypedDict
from urllib.parse import urlencode

from graphtrace.analyze.finding import Diagnosis, Finding, Spot, fix_beyond_its_cause
from graphtrace.report.html.payload.run import Axis, SpotData
from graphtrace.report.html.payload.timeline import Target
from graphtrace.report.html.scope import Scope
from graphtrace.report.html.stalls import last_standing, unfinished_step


class ShownFinding(TypedDict):
    kind: str
    severity: str
    message: str
    details: list[str]
    fix: str | None
    link: str | None
    effects: list["ShownFinding"]


def shown_findings(diagnosis: Diagnosis, scope: Scope, code: bool) -> list[ShownFinding]:
    """Those with no cause, each with its effects, and in the place of the most important of them."""
    shown = [_shown(finding if code else finding.without_code(), scope) for finding in diagnosis.findings]
    causes = diagnosis.cause_indexes()
    roots: dict[int, ShownFinding] = {}
    for index, cause in enumerate(causes):
        if cause is not None:
            shown[cause]["effects"].append(shown[index])
        root = index
        while (cause := causes[root]) is not None:
            root = cause
        roots[root] = shown[root]
    return list(roots.values())


def spots(scope: Scope) -> list[SpotData]:
    """The places in the lanes that errors and warnings point at, most important first."""
    return [
        {
            "rank": spot.rank,
            "target": target,
            "atRunTime": spot.compile is None or spot.at_end,
            "severity": "error" if finding.severity == "error" else "warning",
            "kind": finding.kind,
            "axis": _axis(finding, target),
        }
        for finding in scope.findings
        if finding.severity != "info" and (spot := finding.spot) and (target := _target(finding, scope))
    ]


def _shown(finding: Finding, scope: Scope) -> ShownFinding:
    return {
        "kind": finding.kind,
        "severity": finding.severity,
        "message": finding.message,
        "details": finding.details,
        "fix": fix_beyond_its_cause(finding),
        "link": _link(finding, scope),
        "effects": [],
    }


def _axis(finding: Finding, target: Target) -> Axis:
    """Ranks that ran different graphs are best seen call by call."""
    differ = finding.kind in ("divergence", "graph-mismatch", "collective-mismatch")
    return "order" if differ and (target["at"], target["skip"]) != (None, None) else "time"


def _target(finding: Finding, scope: Scope) -> Target | None:
    """None if the finding is about no time of the run that the report holds."""
    spot = finding.spot
    if spot is None or spot.rank not in scope.ranks:
        return None
    rank = scope.ranks[spot.rank]
    window, ending = scope.window(rank), unfinished_step(scope, rank)
    is_held = finding.step in window.steps or (ending is not None and finding.step == ending.row)
    step = ending.row if spot.at_end and ending else finding.step if is_held else None
    target = Target(at=None, event=None, stall=None, skip=None, compile=None, step=step)
    holds_the_end = bool(window.rows) and window.rows.stop == len(rank.timeline)
    if spot.row is not None and spot.row in window.rows:
        target["event"] = spot.row
    elif spot.at_end and spot.compile is not None and holds_the_end:
        target["compile"] = spot.compile
    elif spot.at_end and holds_the_end and (standing := last_standing(scope, rank)) and standing.inside_row is None:
        target["stall"] = 0
    elif spot.index is not None and spot.index in window.indexes and _is_near(finding, spot, scope):
        target["at" if spot.skipped_before is None else "skip"] = spot.skipped_before or spot.index
    elif step is not None or (
        finding.step is not None and spot.compile is not None and holds_the_end and not scope.steps
    ):
        target["compile"] = spot.compile
    else:
        return None
    return target


def _is_near(finding: Finding, spot: Spot, scope: Scope) -> bool:
    """A compile's execution is the next one to run, which can be steps later and of another function."""
    return spot.compile is None or bool(spot.graph and finding.step == scope.analysis.step_at(spot.rank, spot.index))


def _link(finding: Finding, scope: Scope) -> str | None:
    spot, target = finding.spot, _target(finding, scope)
    if spot is None or spot.rank not in scope.ranks:
        return None
    route: dict[str, object] = {"view": "timeline", "rank": spot.rank}
    if target:
        route |= {"axis": _axis(finding, target), **{name: at for name, at in target.items() if at is not None}}
    elif spot.compile is not None or spot.graph is not None:
        route["view"] = "graphs" if spot.compile is None else "compiles"
    elif not scope.window(scope.ranks[spot.rank]).rows:
        return None
    if route.keys().isdisjoint({"event", "stall", "compile"}):
        route |= {"graph": spot.graph} if spot.graph else {} if spot.compile is None else {"compile": spot.compile}
    return "#" + urlencode(route, errors="replace")
