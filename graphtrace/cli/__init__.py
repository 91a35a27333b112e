"""The command line. A command's module is imported only when it runs, to keep start-up short."""

import gc
import os
import sys
from importlib import import_module

import click

from graphtrace import __version__
from graphtrace._text import printable

_COMMANDS = ("render", "check", "order", "diff", "draw", "extract", "bench", "export")


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"graphtrace.cli.{cmd_name}"), cmd_name)
        return command


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="graphtrace")
def _graphtrace() -> None:
    """A flight recorder for torch.compile.

    \b
    Record:  TORCH_TRACE=/tmp/t python train.py
    View:    graphtrace render /tmp/t -o report.html
    """


def main(args: list[str] | None = None) -> None:
    """The one place where errors become messages and exit codes."""
    # numpy's BLAS threads are never used here, and starting them costs CPU time on every core.
    own_setting = "OPENBLAS_NUM_THREADS" not in os.environ
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A trace is many long-lived objects, which the collector would otherwise walk again and again.
    gc.set_threshold(200_000, 50, 100)
    from graphtrace.model import TraceError

    if own_setting:
        del os.environ["OPENBLAS_NUM_THREADS"]
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        code = _graphtrace.main(args, "graphtrace", standalone_mode=False)
        gc.freeze()  # the last collection would only delay the exit
        sys.exit(code or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f" See '{context.command_path} --help'." if context else ""
        click.echo(f"graphtrace: {printable(' '.join(error.format_message().split()))}{hint}", err=True)
    except TraceError as error:
        click.echo(f"graphtrace: {printable(str(error))}", err=True)
    except click.Abort:
        sys.exit(130)
    sys.exit(2)
