from typing import Any

import click

from dbncli.cli import options
from dbncli.cli.training import TrainingCommand, training_options
from dbncli.settings import Architecture, EncodingSettings, LayerSettings, per_layer

_DEFAULT_OUTPUT = "model.npz"


@click.command("pretrain")
@options.data
@click.option(
    "--layers",
    required=True,
    metavar="SIZES",
    help="The number of input columns (or auto), then each hidden layer's size.",
)
@training_options(_DEFAULT_OUTPUT)
@options.settings(EncodingSettings)
@options.settings(LayerSettings, per_layer=True)
def command(data_path: str, layers: str, **given: Any) -> None:
    """Train a stack of RBMs, one layer at a time, without labels.

    The options from --method on take one value, or one for each hidden layer.

    \b
    Example:
      dbn pretrain houses.csv --target price --layers auto,128,64 -o model.npz
      dbn pretrain train.npz --layers auto,500,200 --epochs 20,10 -o model.npz
    """
    from dbncli.data.read import check_orientation
    from dbncli.training.pretrain import Pretraining

    architecture = Architecture.parse(layers)
    settings = per_layer(options.given(LayerSettings, given), len(architecture.hidden))
    training = TrainingCommand(given, _DEFAULT_OUTPUT)
    training.check_files(data_path)
    data, validation = training.read(data_path)
    if given["transpose"] is None and architecture.inputs != data.width:
        check_orientation(data)
    columns = EncodingSettings(**options.given(EncodingSettings, given))
    training.run(
        Pretraining(data, architecture, columns, settings, validation, training.run_settings)
    )
