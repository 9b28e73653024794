from typing import Any

import click

from dbncli.cli import options
from dbncli.cli.training import TrainingCommand, training_options
from dbncli.settings import FinetuneSettings

_DEFAULT_OUTPUT = "finetuned.npz"


@click.command("finetune")
@options.model
@options.data
@training_options(_DEFAULT_OUTPUT)
@options.settings(FinetuneSettings)
def command(model_path: str, data_path: str, **given: Any) -> None:
    """Teach a pretrained stack to predict classes or quantities, by backpropagation.

    The weights of the epoch that does best on the held-out rows are kept.

    \b
    Example:
      dbn finetune model.npz train.npz -o classifier.npz
    """
    from dbncli.model_file import load_model
    from dbncli.training.finetune import Finetuning

    settings = FinetuneSettings(**options.given(FinetuneSettings, given))
    training = TrainingCommand(given, _DEFAULT_OUTPUT)
    training.check_files(data_path, model_path)
    model = load_model(model_path)
    data, validation = training.read(data_path, model)
    training.run(Finetuning(model, data, settings, validation, training.run_settings))
