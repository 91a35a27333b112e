"""What every export says about a collective, under the same names."""

from typing import Any

from graphtrace.ir.collectives import Collective

COLLECTIVE_FIELDS = ("op", "group", "dtype", "shape", "reduce_op", "root", "tag", "device")


def collective_facts(collective: Collective | None) -> dict[str, Any]:
    """Every field, also for an event that is no collective."""
    facts = {name: getattr(collective, name, None) for name in COLLECTIVE_FIELDS}
    return facts | {"shape": None if facts["shape"] is None else list(facts["shape"])}
