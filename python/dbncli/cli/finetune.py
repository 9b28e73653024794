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
    """Teach a pretrained stack to predict labels, by backpropagation.

    The weights of the epoch that does best on the held-out rows are kept.

    \b
    Example:
      dbn finetune model.npz train.npz -o classifier.npz
    """
    from dbncli.data.read import read_dataset
    from dbncli.model_file import load_model
    from dbncli.training.finetune import Finetuning

    settings = FinetuneSettings(**options.given(FinetuneSettings, given))
    training = TrainingCommand(given, _DEFAULT_OUTPUT)
    training.check_files(data_path, model_path)
    # The data first: in a pipeline, its faults then show while the model is still being made.
    data, validation = read_dataset(data_path, given["labels"]), training.validation()
    model = load_model(model_path)
    training.run(Finetuning(model, data, settings, validation, training.run_settings))
