"""The command line. A command's module is imported only when it runs, to keep start-up short."""

import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from graphtrace import __version__
from graphtrace._text import printable
from graphtrace.cli.signals import cleanup_before_termination
from graphtrace.cli.streams import OutputLost, watched_stderr, watched_stdout

_COMMANDS = ("render", "check", "watch", "order", "diff", "draw", "extract", "bench", "export")
# 1 means findings. The last two are what a shell reports for SIGINT and SIGPIPE.
_FAILED, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"graphtrace.cli.{cmd_name}"), cmd_name)
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Releases of click differ in the stream and the exit code for this.
        if not args and not ctx.resilient_parsing:
            click.echo(ctx.get_help(), err=True)
            ctx.exit(_FAILED)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError as error:  # of a pipe given to -o; click would exit with 1
            raise OutputLost(error) from error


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
    try:
        with cleanup_before_termination(), watched_stderr():
            code = _run(args)
    except OutputLost as lost:
        code = _PIPE_CLOSED if isinstance(lost.cause, BrokenPipeError) else _FAILED
    except (KeyboardInterrupt, click.Abort):
        code = _INTERRUPTED
    gc.freeze()  # the last collection would only delay the exit
    sys.exit(code)


def _run(args: list[str] | None) -> int:
    # numpy's BLAS threads are never used here, and starting them costs CPU time on every core.
    own_setting = "OPENBLAS_NUM_THREADS" not in os.environ
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A trace is many long-lived objects, which the collector would otherwise walk again and again.
    gc.set_threshold(200_000, 50, 100)
    from graphtrace.model import TraceError

    if own_setting:
        del os.environ["OPENBLAS_NUM_THREADS"]
    try:
        with watched_stdout():
            return _graphtrace.main(args, "graphtrace", standalone_mode=False) or 0
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f" See '{context.command_path} --help'." if context else ""
        message = " ".join(error.format_message().split()) + hint
    except TraceError as error:
        message = str(error)
    except MemoryError:
        message = "ran out of memory; pass fewer files, or use a larger machine"
    except OutputLost as lost:
        if isinstance(lost.cause, BrokenPipeError):
            raise
        message = f"cannot write to standard output: {lost.cause.strerror}; send it elsewhere"
    click.echo(f"graphtrace: {printable(message)}", err=True)
    return _FAILED
