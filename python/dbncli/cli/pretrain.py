from typing import Any

import click

from dbncli.cli import options
from dbncli.settings import EncodingSettings, LayerSettings

_DEFAULT_OUTPUT = "model.npz"


@click.command("pretrain")
@options.data
@click.option(
    "--layers",
    metavar="SIZES",
    help="The number of input columns (or auto), then each hidden layer: 500, or conv32x5,pool2.",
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
@click.option("--dry-run", is_flag=True, help="Only print how the data is read, and the settings.")
@options.training_options(_DEFAULT_OUTPUT)
@options.windows
@options.settings(EncodingSettings)
@options.settings(LayerSettings, per_layer=True)
def command(data_paths: list[str], model_path: str | None, **given: Any) -> None:
    """Train a stack of RBMs, one layer at a time, without labels.

    The options from --method on take one value, or one for each hidden layer.

    \b
    Example:
      dbn pretrain houses.csv --target price --layers auto,128,64 -o model.npz
      dbn pretrain train.npz --layers auto,500,200 --epochs 20,10 -o model.npz
      dbn pretrain photos/ --shape 64x64x3 --layers auto,conv32x5,pool2,200 -o model.npz
    """
    from dbncli.cli.dry_run import show_dry_run
    from dbncli.cli.training import TrainingCommand
    from dbncli.training.from_options import pretraining

    if given["dry_run"]:
        show_dry_run(data_paths, model_path, given)
        return
    job = pretraining(given, continued=model_path is not None)
    TrainingCommand(given, _DEFAULT_OUTPUT, data_paths, model_path, changes_stack=True).run(job)
