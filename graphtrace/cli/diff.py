"""`graphtrace diff`."""

import json

import click

from graphtrace.analyze.diff import diff as compare
from graphtrace.cli.loading import load, note, reading_options
from graphtrace.cli.options import keep_secrets_option
from graphtrace.masking import secrets_of
from graphtrace.report.terminal_diff import format_diff


@click.command(short_help="Say what changed between two runs.")
@click.argument("before")
@click.argument("after")
@click.option("--json", "as_json", is_flag=True, help="Print the changes as JSON.")
@click.option("-o", "--output", metavar="FILE", help="Also write them as an HTML page.")
@click.option("--before-run", type=int, metavar="N", help="Which run of BEFORE, if not the one that --run names.")
@click.option(
    "--fail-on",
    type=click.Choice(["structure", "regression"]),
    default="structure",
    show_default=True,
    help="Exit with 1 for any change of structure, or only for new breaks, recompiles, failures and eager fallbacks.",
)
@keep_secrets_option
@reading_options
def diff(
    before: str,
    after: str,
    as_json: bool,
    output: str | None,
    before_run: int | None,
    fail_on: str,
    keep_secrets: bool,
    run: int | None,
    strict: bool,
    dask: str | None,
) -> int:
    """Say what changed between two runs. By default, exits with 1 if their structure differs."""
    old = load([before], run if before_run is None else before_run, strict, dask)
    new = load([after], run, strict, dask)
    secrets = secrets_of(old, new, enabled=not keep_secrets)
    result = compare(old, new)
    if output:
        from graphtrace.report.diff_page import write_diff_page

        write_diff_page(result, old, new, output, secrets)
        note(f"wrote {output}")
    if as_json:
        click.echo(json.dumps(secrets.mask_strings(result.to_json()), indent=2))
    else:
        click.echo(secrets.mask_text(format_diff(result)))
    return int(result.regressed if fail_on == "regression" else result.differs)
