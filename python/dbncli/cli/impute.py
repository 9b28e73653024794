import click

from dbncli.cli import options
from dbncli.cli.settings import TableOutput
from dbncli.settings.requests import ImputeRequest


@click.command("impute")
@options.model
@options.data
@options.declared(request=ImputeRequest, out=TableOutput)
def command(
    model_path: str, data_paths: list[str], request: ImputeRequest, out: TableOutput
) -> None:
    """Write the same table with its empty cells filled from the rest of their rows.

    \b
    Example:
      dbn impute model.npz survey.csv -o complete.csv
    """
    from dbncli.cli.inputs import answer_rows, open_model
    from dbncli.generative.imputation import Imputer
    from dbncli.system.machine import thread_count

    model = open_model(model_path, data_paths, request, out)
    imputer = Imputer(model, request.draw, request.run.seed, thread_count(request.threads))
    answer_rows(model, data_paths, request, out, imputer, gaps_expected=True, times_needed=False)
    out.note(f"Filled {imputer.filled:,} cells.")
