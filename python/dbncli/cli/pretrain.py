import click

from dbncli.cli import options
from dbncli.cli.settings import BatchJob
from dbncli.settings.requests import PretrainRequest

_DEFAULT_OUTPUT = "model.npz"


@click.command("pretrain")
@options.data
@options.model_output(_DEFAULT_OUTPUT)
@click.option(
    "--from", "model_path", metavar="MODEL", help="Train this model further, or add --layers to it."
)
@click.option("--dry-run", is_flag=True, help="Only print how the data is read, and the settings.")
@options.declared(request=PretrainRequest, batch=BatchJob)
def command(
    data_paths: list[str],
    model_path: str | None,
    output: str | None,
    dry_run: bool,
    request: PretrainRequest,
    batch: BatchJob,
) -> None:
    """Train a stack of RBMs, one layer at a time, without labels.

    The options from --method to --sparsity-cost take one value, or one for each hidden layer.

    \b
    Example:
      dbn pretrain houses.csv --target price --layers auto,128,64 -o model.npz
      dbn pretrain train.npz --layers auto,500,200 --epochs 20,10 -o model.npz
      dbn pretrain photos/ --shape 64x64x3 --layers auto,conv32x5,pool2,200 -o model.npz
    """
    from dbncli.cli.dry_run import show_dry_run
    from dbncli.cli.training import TrainingCommand

    if dry_run:
        show_dry_run(request, batch, data_paths, model_path)
    else:
        TrainingCommand(request, batch, data_paths, model_path, output, _DEFAULT_OUTPUT).run()
