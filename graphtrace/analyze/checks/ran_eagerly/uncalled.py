"""The job kept what torch.compile returned, and called the original."""

from __future__ import annotations

from collections import defaultdict

from graphtrace.analyze.analysis import Analysis
from graphtrace.analyze.causes import NeverCalled
from graphtrace.analyze.check_results import Checked, Linked, Results, Topic
from graphtrace.analyze.finding import Finding, Spot
from graphtrace.analyze.ranks.order import ran_to_end
from graphtrace.analyze.wording import listing, place, with_notes
from graphtrace.model import UncalledWrapper

_FOR_A_MODULE = (
    "Only a call of the wrapper itself is compiled; a method such as generate() runs the original. Compile the forward "
    "instead: model.forward = torch.compile(model.forward), or model.compile()."
)
_FOR_A_FUNCTION = "Call what torch.compile returns; the function that it was given stays as it is."


def check(analysis: Analysis) -> Results:
    # A rank that was cut short may not have got that far, and one of several may have no use for a model.
    ranks = list(analysis.trace.ranks.values())
    if not ranks or not all("names" in rank.probes and ran_to_end(rank) for rank in ranks):
        return
    yield Checked(Topic.COMPILES, "that what torch.compile returned was called")
    everywhere = set.intersection(*({_identity(each) for each in rank.uncalled} for rank in ranks))
    # A child process may have called it.
    compiled = {place(entry.filename, entry.line) for rank in ranks for entry in rank.compiles}
    by_line: dict[str, list[UncalledWrapper]] = defaultdict(list)
    for wrapper in ranks[0].uncalled:
        if _identity(wrapper) in everywhere and _identity(wrapper)[1] not in compiled:
            by_line[str(wrapper.location or "")].append(wrapper)
    numbers = [rank.number for rank in ranks]
    for line, wrappers in by_line.items():
        names = listing([with_notes(*_identity(wrapper)) for wrapper in wrappers])
        made = f"the wrapper that torch.compile made{f' at {line}' if line else ''} was never called"
        message = f"{names} was never compiled and could only run eagerly, because {made}."
        if len(wrappers) > 1:
            message = f"{names} were never compiled and could only run eagerly, because {made} for any of them."
        functions = [wrapper.function.function or "" for wrapper in wrappers]
        fix = _FOR_A_MODULE if wrappers[0].is_module else _FOR_A_FUNCTION
        finding = Finding(
            "ran-eagerly", "warning", message, numbers, functions=functions, fix=fix, spot=Spot(numbers[0])
        )
        since_ns = max((ranks[0].last_seen_ns or 0) - wrappers[0].time_ns, 0)
        yield Linked(finding, explains=[NeverCalled()], cost_ns=since_ns)


def _identity(wrapper: UncalledWrapper) -> tuple[str, str]:
    return wrapper.function.function or "A function", place(wrapper.function.filename, wrapper.function.line)
