import click

from dbncli.cli import options
from dbncli.cli.settings import BatchJob
from dbncli.settings.requests import FinetuneRequest

_DEFAULT_OUTPUT = "finetuned.npz"


@click.command("finetune")
@options.model
@options.data
@options.model_output(_DEFAULT_OUTPUT)
@options.declared(request=FinetuneRequest, batch=BatchJob)
def command(
    model_path: str,
    data_paths: list[str],
    output: str | None,
    request: FinetuneRequest,
    batch: BatchJob,
) -> None:
    """Train a whole stack to predict classes or quantities, to reconstruct, or to generate.

    The weights of the epoch that does best on the held-out rows are kept.

    \b
    Example:
      dbn finetune model.npz train.npz -o classifier.npz
    """
    from dbncli.cli.training import TrainingCommand

    TrainingCommand(request, batch, data_paths, model_path, output, _DEFAULT_OUTPUT).run()
