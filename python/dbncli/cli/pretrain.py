from dataclasses import replace
from typing import Any

import click

from dbncli.cli import options
from dbncli.errors import InputError
from dbncli.settings import Architecture, EncodingSettings, LayerSettings, flag, per_layer

_DEFAULT_OUTPUT = "model.npz"


@click.command("pretrain")
@options.data
@click.option(
    "--layers",
    metavar="SIZES",
    help="The number of input columns (or auto), then each hidden layer's size.",
)
@click.option(
    "--from", "model_path", metavar="MODEL", help="Train this model further, or add --layers to it."
)
@click.option("--joint-labels", is_flag=True, help="Put the labels beside the top RBM's input.")
@click.option(
    "--code",
    type=click.Choice(["binary", "linear"], case_sensitive=False),
    help="The top layer's hidden units.  [default: binary]",
)
@options.training_options(_DEFAULT_OUTPUT)
@options.windows
@options.settings(EncodingSettings)
@options.settings(LayerSettings, per_layer=True)
def command(
    data_paths: list[str], layers: str | None, model_path: str | None, **given: Any
) -> None:
    """Train a stack of RBMs, one layer at a time, without labels.

    The options from --method on take one value, or one for each hidden layer.

    \b
    Example:
      dbn pretrain houses.csv --target price --layers auto,128,64 -o model.npz
      dbn pretrain train.npz --layers auto,500,200 --epochs 20,10 -o model.npz
    """
    from dbncli.cli.training import TrainingCommand
    from dbncli.data.read import check_form
    from dbncli.training.pretrain import Pretraining

    architecture = None if layers is None else Architecture.parse(layers)
    columns = options.given(EncodingSettings, given)
    settings = options.given(LayerSettings, given)
    if model_path is None and architecture:
        per_layer(settings, len(architecture.hidden))  # refuses bad values before the data is read
    elif model_path is None:
        raise InputError("Give the layers' sizes, such as --layers auto,500,200.")
    elif columns:
        raise InputError(f"{flag(next(iter(columns)))} cannot change the --from model's encoding.")

    def job(model: Any, data: Any, *rest: Any) -> Pretraining:
        sizes = architecture or Architecture(None, tuple(model.sizes[1:]))
        sizes = replace(
            sizes, linear_code=given["code"] == "linear", joint_labels=given["joint_labels"]
        )
        if not model:
            check_form(data, given["transpose"] is not None or sizes.inputs == data.width)
        return Pretraining(data, sizes, model or EncodingSettings(**columns), settings, *rest)

    TrainingCommand(given, _DEFAULT_OUTPUT, data_paths, model_path, changes_stack=True).run(job)
