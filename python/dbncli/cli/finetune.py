from typing import Any

import click

from dbncli.cli import options
from dbncli.settings import FinetuneSettings

_DEFAULT_OUTPUT = "finetuned.npz"


@click.command("finetune")
@options.model
@options.data
@options.training_options(_DEFAULT_OUTPUT)
@options.windows
@options.settings(FinetuneSettings)
def command(model_path: str, data_paths: list[str], **given: Any) -> None:
    """Train a whole stack to predict classes or quantities, to reconstruct, or to generate.

    The weights of the epoch that does best on the held-out rows are kept.

    \b
    Example:
      dbn finetune model.npz train.npz -o classifier.npz
    """
    from dbncli.cli.training import TrainingCommand
    from dbncli.training.from_options import finetuning

    job, changes_stack = finetuning(given), given["task"] == "generate"
    TrainingCommand(given, _DEFAULT_OUTPUT, data_paths, model_path, changes_stack).run(job)
