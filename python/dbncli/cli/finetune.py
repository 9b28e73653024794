import sys

import click

from dbncli.cli import options
from dbncli.cli.settings import BatchJob
from dbncli.errors import InputError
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

    _check_one_unlabelled(sys.argv, data_paths)
    TrainingCommand(request, batch, data_paths, model_path, output, _DEFAULT_OUTPUT).run()


def _check_one_unlabelled(words: list[str], data_paths: list[str]) -> None:
    """If a shell expands a pattern after --unlabelled, all its files but the first become DATA."""
    places = [place for place, word in enumerate(words) if word == "--unlabelled"]
    follows = words[places[0] + 2 : places[0] + 3] if places else []
    if len(places) > 1 or (len(data_paths) > 1 and set(follows) & set(data_paths)):
        raise InputError(
            "--unlabelled takes one file, or a pattern in quotes such as 'more/*.csv'. "
            "Put DATA before it."
        )
