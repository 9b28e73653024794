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
    """Teach a pretrained stack to predict classes or quantities, by backpropagation.

    The weights of the epoch that does best on the held-out rows are kept.

    \b
    Example:
      dbn finetune model.npz train.npz -o classifier.npz
    """
    from dbncli.cli.training import TrainingCommand
    from dbncli.training.finetune import Finetuning

    settings = FinetuneSettings(**options.given(FinetuneSettings, given))

    def job(model: Any, data: Any, *rest: Any) -> Finetuning:
        return Finetuning(model, data, settings, *rest)

    TrainingCommand(given, _DEFAULT_OUTPUT, data_paths, model_path).run(job)
