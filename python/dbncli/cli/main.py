"""The `dbn` command, and how every kind of failure ends it."""

import os
import signal
import sys
from types import FrameType
from typing import Any, NoReturn

import click

from dbncli import __version__
from dbncli.cli import (
    evaluate,
    export,
    finetune,
    impute,
    inspect,
    predict,
    pretrain,
    sample,
    score,
    transform,
)
from dbncli.cli.console import say
from dbncli.errors import InputError, RunError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, not of the alphabet

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # caught here, since Click would exit 1
            _exit_on_signal(signal.SIGPIPE, None)


def _show_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from dbncli.native import core

        click.echo(
            f"dbn {__version__} (instruction set {core.instruction_set()}; "
            f"{core.blas_version()}, kernel {core.blas_kernel()})"
        )
        context.exit()


@click.group(
    cls=_Commands,
    commands=[
        pretrain.command,
        finetune.command,
        evaluate.command,
        predict.command,
        transform.command,
        sample.command,
        score.command,
        impute.command,
        export.command,
        inspect.command,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version, the instruction set and the BLAS.",
)
def dbn() -> None:
    """Train and use Deep Belief Networks.

    \b
    Example:
      dbn pretrain train.npz --layers auto,500,200 -o model.npz
      dbn finetune model.npz train.npz -o classifier.npz
      dbn evaluate classifier.npz test.npz
    """


def _exit_on_signal(number: int, _: FrameType | None) -> NoReturn:
    """Unwind, so that half-written files are removed, and exit as a shell expects."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # nothing more is flushed to a closed pipe
    sys.exit(128 + number)


def main() -> None:
    # NumPy's own OpenBLAS would start a thread for each core, and dbn gives it no work.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _exit_on_signal)
    try:
        dbn(prog_name="dbn")
    except InputError as error:
        _fail(str(error), 2)
    except RunError as error:
        _fail(str(error), 1)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        _fail(
            f"{error.filename or 'Cannot write a log or result'}: {error.strerror or error}.",
            1,
        )
    except MemoryError:
        _fail("Out of memory.", 1)


def _fail(message: str, status: int) -> NoReturn:
    say(f"Error: {message}")
    sys.exit(status)
