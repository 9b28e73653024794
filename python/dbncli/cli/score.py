import click

from dbncli.cli import options
from dbncli.cli.settings import RowOutput
from dbncli.settings.requests import RowsRequest


@click.command("score")
@options.model
@options.data
@options.declared(request=RowsRequest, out=RowOutput)
def command(model_path: str, data_paths: list[str], request: RowsRequest, out: RowOutput) -> None:
    """Write a score for each row: the lower, the more unusual.

    \b
    Example:
      dbn score model.npz readings.csv --keep time -o scores.csv
    """
    from dbncli.cli.inputs import answer_rows, open_model
    from dbncli.generative.scoring import scorer
    from dbncli.system.machine import thread_count

    model = open_model(model_path, data_paths, request, out)
    score = scorer(model, thread_count(request.threads))
    answer_rows(
        model, data_paths, request, out, score, check_scale=False, any_size=True, times_needed=False
    )
