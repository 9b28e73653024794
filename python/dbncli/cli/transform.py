import click

from dbncli.cli import options
from dbncli.cli.settings import RowOutput
from dbncli.settings.requests import TransformRequest


@click.command("transform")
@options.model
@options.data
@options.declared(request=TransformRequest, out=RowOutput)
def command(
    model_path: str, data_paths: list[str], request: TransformRequest, out: RowOutput
) -> None:
    """Write the features that a hidden layer gives each row.

    \b
    Example:
      dbn transform model.npz test.npz --layer 1 -o features.npz
    """
    from dbncli.cli.inputs import answer_rows, open_model
    from dbncli.inference.prediction import transformer
    from dbncli.system.machine import thread_count

    model = open_model(model_path, data_paths, request, out)
    transform = transformer(model, request.layer, thread_count(request.threads))
    answer_rows(model, data_paths, request, out, lambda _, rows: transform(rows))
