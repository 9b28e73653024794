"""The `dbn` command, and its shell completion."""

import gc
import os
import sys
import traceback
from collections.abc import Sequence
from typing import Any

import click
from click.shell_completion import CompletionItem

from dbncli import __version__
from dbncli.cli import (
    crossvalidate,
    evaluate,
    explain,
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
from dbncli.cli.config import config_option
from dbncli.cli.exits import exit_on_failure, exit_on_signals


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, not of the alphabet

    def invoke(self, ctx: click.Context) -> Any:
        with exit_on_failure():  # here too, since Click would exit 1 on a closed pipe
            return super().invoke(ctx)


def _show_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from dbncli.system.native import core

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
        crossvalidate.command,
        predict.command,
        explain.command,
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


for _command in dbn.commands.values():
    config_option(_command)


class _Words(click.ParamType[str]):
    """Completes a choice, also as the last of a list with commas."""

    name = "words"

    def __init__(self, words: Sequence[str]) -> None:
        self._words = words

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        earlier, comma, last = incomplete.rpartition(",")
        chosen = (word for word in self._words if word.startswith(last.lower()))
        return [CompletionItem(earlier + comma + word) for word in chosen]


def _prepare_completion() -> None:
    """Prepare the commands for shell completion. Click parses the line typed so far, so the
    callbacks, which read files and print, are removed. What an option completes to is taken from
    its metavar, so that a new option needs nothing more."""
    for command in [dbn, *dbn.commands.values()]:
        for parameter in command.params:
            parameter.callback = None
            words = (parameter.metavar or "").strip("[.]").split("|")
            if {"MODEL", "DATA", "FILE"}.intersection(words):
                parameter.type = click.Path(readable=False)
            elif len(words) > 1 and all(map(str.islower, words)):
                parameter.type = _Words(words)


class _ArrowWithoutPandas:
    """An import hook that tells Arrow that pandas is absent. Arrow would import it only to learn
    its types, which makes a short command on a CSV take 0.45 s in place of 0.30 s. Arrow's
    compiled code asks in the name of its caller, which may be dbn. Any other code gets pandas."""

    def find_spec(self, name: str, *_: Any, **__: Any) -> None:
        if name == "pandas":
            modules = (
                frame.f_globals.get("__name__", "")
                for frame, _ in traceback.walk_stack(sys._getframe(1))
            )
            importer = next(each for each in modules if not each.startswith("importlib"))
            if importer.partition(".")[0] in ("pyarrow", "dbncli"):
                raise ModuleNotFoundError(name=name)


def main() -> None:
    # Imports and wide tables make many lasting objects, which the collector would search too often.
    gc.set_threshold(100_000)
    if os.environ.get("_DBN_COMPLETE"):
        _prepare_completion()
    # NumPy's own OpenBLAS would start a thread for each core, and dbn gives it no work.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    sys.meta_path.insert(0, _ArrowWithoutPandas())
    # A file that took the number of a closed standard stream would get the libraries' messages.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    exit_on_signals()
    with exit_on_failure():
        dbn(prog_name="dbn")
