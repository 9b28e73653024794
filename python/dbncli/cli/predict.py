import click

from dbncli.cli import options
from dbncli.cli.settings import RowOutput
from dbncli.settings.requests import RowsRequest


@click.command("predict")
@options.model
@options.data
@click.option("--proba", is_flag=True, help="Add a column p_CLASS for each class.")
@options.declared(request=RowsRequest, out=RowOutput)
def command(
    model_path: str, data_paths: list[str], proba: bool, request: RowsRequest, out: RowOutput
) -> None:
    """Write a fine-tuned model's prediction for each row.

    \b
    Example:
      dbn predict classifier.npz test.npz --proba -o predictions.csv
    """
    from dbncli.cli.inputs import answer_rows, open_model
    from dbncli.inference.prediction import predictor
    from dbncli.system.machine import thread_count

    model = open_model(model_path, data_paths, request, out)
    predict = predictor(model, proba, thread_count(request.threads))
    answer_rows(model, data_paths, request, out, lambda _, rows: predict(rows))
