"""Options that take kinds of finding."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

import click

from graphtrace.analyze.checks.kinds import KINDS


def kinds_option(*names: str, help: str) -> Callable[..., Any]:
    """It can be repeated, or list kinds with commas. The command gets a frozenset."""
    return click.option(*names, multiple=True, metavar="KIND", callback=_known_kinds, help=help)


def _known_kinds(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> frozenset[str]:
    """A misspelt kind would match nothing, and so let every run pass."""
    kinds = [kind.strip() for value in values for kind in value.split(",")]
    for kind in kinds:
        if kind not in KINDS:
            guess = "".join(f" Did you mean '{close}'?" for close in get_close_matches(kind, KINDS, 1))
            raise click.BadParameter(f"'{kind}' is no kind of finding.{guess} The kinds are {', '.join(KINDS)}.")
    return frozenset(kinds)
