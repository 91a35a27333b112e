"""Options that several commands have."""

from collections.abc import Callable
from typing import Any

import click

keep_secrets_option = click.option(
    "--keep-secrets", is_flag=True, help="Do not mask what looks like a password, a token or a key."
)
events_option = click.option(
    "--events",
    "all_events",
    is_flag=True,
    help="List all events: also collectives, loader fetches and so on.",
)


def timeout_option(default: float, help: str) -> Callable[..., Any]:
    return click.option(
        "--timeout", type=float, default=default, show_default=True, metavar="SECONDS", callback=_positive, help=help
    )


def _positive(_context: click.Context, _option: click.Parameter, seconds: float) -> float:
    if not seconds > 0:
        raise click.BadParameter(f"{seconds:g} is no time limit; give a number of seconds above 0.")
    return seconds
