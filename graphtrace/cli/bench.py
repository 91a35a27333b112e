"""graphtrace bench"""

import re
from dataclasses import asdict

import click

from graphtrace._output import checked_target, open_output
from graphtrace.cli.loading import note, takes_trace
from graphtrace.cli.options import keep_secrets_option, timeout_option
from graphtrace.masking import secrets_of
from graphtrace.model import Trace, TraceError
from graphtrace.replay.bench import Options, listed_row, run_cases
from graphtrace.replay.cases import graph_cases
from graphtrace.replay.kernel_cases import kernel_cases
from graphtrace.replay.results import FUSERS, Row, results_json
from graphtrace.report.bench_progress import progress
from graphtrace.report.bench_table import csv_text, table_text


def _fusers(context: click.Context, parameter: click.Parameter, text: str) -> list[str]:
    names = list(dict.fromkeys(name.strip() for name in text.split(",")))
    for name in names:
        if name not in FUSERS:
            raise click.BadParameter(f"{name!r} is unknown; choose from {', '.join(FUSERS)}.")
    return names


def _device(context: click.Context, parameter: click.Parameter, text: str | None) -> str | None:
    if text is not None and not re.fullmatch(r"[a-z]+(:[0-9]{1,3})?", text):
        raise click.BadParameter(f"{text!r} is no device; give cpu, cuda or cuda:N.")
    return text


@click.command(short_help="Run graphs or kernels again and time them. Executes code from the trace.")
@click.option("--kernels", is_flag=True, help="Time each distinct fusion group instead of each graph.")
@click.option("--ignore-shapes", is_flag=True, help="With --kernels: groups that differ only in sizes are one row.")
@click.option("--filter", "pattern", metavar="PATTERN", help="Only rows whose name, graph or ops match.")
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="Only the N heaviest rows.")
@click.option("--list", "list_only", is_flag=True, help="Show the rows and run nothing. Needs no torch.")
@click.option(
    "--fusers",
    default="eager,inductor",
    show_default=True,
    metavar="LIST",
    callback=_fusers,
    help=f"Comma-separated, from {', '.join(FUSERS)}. The baseline is eager.",
)
@click.option("--device", metavar="DEVICE", callback=_device, help="cpu, cuda or cuda:N.  [default: as recorded]")
@click.option("--import", "modules", metavar="MODULE", multiple=True, help="A module or .py file with custom ops.")
@timeout_option(600, "Time limit for each row, compiling included.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False), help="Also save the results as JSON, for `render --bench`."
)
@keep_secrets_option
@takes_trace
def bench(
    trace: Trace,
    kernels: bool,
    ignore_shapes: bool,
    pattern: str | None,
    top: int | None,
    list_only: bool,
    fusers: list[str],
    device: str | None,
    modules: tuple[str, ...],
    timeout: float,
    as_json: bool,
    as_csv: bool,
    output: str | None,
    keep_secrets: bool,
) -> None:
    """Run each distinct graph again on made-up inputs, compare it with eager, and time it.

    This executes code from the trace, in a child process that is no sandbox. Use it only on traces that you trust.
    """
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    if ignore_shapes and not kernels:
        raise click.UsageError("--ignore-shapes needs --kernels.")
    inputs = [*trace.files, *modules]
    if output:
        checked_target(output, inputs)
    cases = (kernel_cases(trace, pattern, note, ignore_shapes) if kernels else graph_cases(trace, pattern))[:top]
    if not cases and pattern is not None:
        raise TraceError(f"no kernel matches --filter {pattern}; `bench --kernels --list` shows their names")
    if not cases:
        raise TraceError("no generated kernel was found in the trace; drop --kernels to time whole graphs")
    if list_only:
        rows, fusers = [listed_row(case) for case in cases], []
    else:
        with progress([case.name for case in cases]) as on_stage:
            rows = run_cases(cases, Options(fusers, device, modules, timeout), on_stage)
    secrets = secrets_of(trace, enabled=not keep_secrets)
    rows = [Row(**fields) for fields in secrets.mask_strings(list(map(asdict, rows)))]
    table = csv_text(rows, fusers) if as_csv else table_text(rows, fusers, "kernel" if kernels else "graph")
    # The figures took long to get, so neither place loses them because the other cannot be written.
    try:
        click.echo(results_json(rows) if as_json else table, nl=False)
    finally:
        if output:
            with open_output(output, inputs) as stream:
                stream.write((csv_text(rows, fusers) if output.endswith(".csv") else results_json(rows)).encode())
