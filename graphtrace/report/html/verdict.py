"""The findings as the top of the report shows them, and the places in it that they lead to."""

from typing import TypedDict
from urllib.parse import urlencode

from graphtrace.analyze.finding import Diagnosis, Finding
from graphtrace.report.html.payload.run import Axis, SpotData
from graphtrace.report.html.scope import Scope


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
    """The executions that errors and warnings point at, most important first."""
    return [
        {
            "rank": spot.rank,
            "index": spot.index,
            "atRunTime": spot.compile is None,
            "severity": "error" if finding.severity == "error" else "warning",
            "kind": finding.kind,
            "axis": _axis(finding),
        }
        for finding in scope.findings
        if finding.severity != "info" and (spot := finding.spot) and spot.rank in scope.ranks
        if spot.index is not None and spot.index in scope.window(scope.ranks[spot.rank]).indexes
    ]


def _shown(finding: Finding, scope: Scope) -> ShownFinding:
    return {
        "kind": finding.kind,
        "severity": finding.severity,
        "message": finding.message,
        "details": finding.details,
        "fix": finding.fix,
        "link": _link(finding, scope),
        "effects": [],
    }


def _axis(finding: Finding) -> Axis:
    """Ranks that ran different things are best seen call by call."""
    return "order" if finding.kind in ("divergence", "graph-mismatch", "collective-mismatch") else "time"


def _link(finding: Finding, scope: Scope) -> str | None:
    spot = finding.spot
    if spot is None or spot.rank not in scope.ranks:
        return None
    window = scope.window(scope.ranks[spot.rank])
    route: dict[str, str | int] = {"view": "timeline", "rank": spot.rank}
    if spot.index is not None and spot.index in window.indexes:
        route |= {"axis": _axis(finding), "at": spot.index}
    elif finding.step is not None and finding.step in window.steps:
        route["step"] = finding.step
    elif spot.compile is not None or spot.graph is not None:
        route["view"] = "graphs" if spot.compile is None else "compiles"
    elif not window.indexes:
        return None
    if spot.graph is not None:
        route["graph"] = spot.graph
    elif spot.compile is not None:
        route["compile"] = spot.compile
    return "#" + urlencode(route, errors="replace")
