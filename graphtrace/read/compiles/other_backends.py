"""The dumps of graphs that Inductor did not compile. These have no key, so their place in the log must tell."""

from graphtrace import schema
from graphtrace.read.compiles.group import CompileItems
from graphtrace.read.compiles.lowerings import AotPass, Lowering, add_to_passes
from graphtrace.read.log.segment import Item
from graphtrace.read.values import as_text


def backend_of(registration: Item | None) -> str:
    return (as_text(registration.body.get("backend")) if registration else None) or schema.INDUCTOR


def stand_in_lowerings(group: CompileItems) -> dict[str | None, Lowering]:
    """By the graph's name. Each has no code, but ties the graph to its pass through AOTAutograd and its submodule."""
    found: dict[str | None, Lowering] = {}
    passes: list[AotPass] = []
    is_over = False
    for item in group.items:
        add_to_passes(passes, item, is_taken=bool(passes and passes[-1].lowerings))
        is_over = is_over or item.name == "compilation_metrics"
        if item.name != schema.GRAPH or backend_of(item) == schema.INDUCTOR:
            continue
        if forward := found.get(as_text(item.body.get("forward")) or ""):
            aot = forward.aot
        else:
            aot = passes[-1] if item.body.get("aot") and passes else AotPass()
        lowering = Lowering(aot=aot, kind=as_text(item.body.get("kind")) or "unknown", late=is_over and bool(forward))
        found[as_text(item.body.get("graph"))] = lowering
        if aot:
            aot.lowerings.append(lowering)
    parts = list(dict.fromkeys(lowering.aot for lowering in found.values() if lowering.aot))
    submodules = group.named("optimize_ddp_split_child")
    if len(submodules) == len(parts):
        for part, submodule in zip(parts, submodules, strict=True):
            part.submodule = submodule
    return found
