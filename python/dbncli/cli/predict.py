import click

from dbncli.cli import options
from dbncli.cli.settings import RowOutput
from dbncli.errors import InputError
from dbncli.settings.requests import PredictRequest


@click.command("predict")
@options.model
@options.data
@click.option("--proba", is_flag=True, help="Add a column p_CLASS for each class.")
@options.declared(request=PredictRequest, out=RowOutput)
def command(
    model_path: str, data_paths: list[str], proba: bool, request: PredictRequest, out: RowOutput
) -> None:
    """Write a fine-tuned model's prediction for each row.

    \b
    Example:
      dbn predict classifier.npz test.npz --proba -o predictions.csv
      dbn predict prices.npz houses.csv --interval 0.9
    """
    from dbncli.cli.inputs import answer_rows, open_model
    from dbncli.inference.intervals import interval_predictor
    from dbncli.inference.prediction import predictor
    from dbncli.system.machine import thread_count

    if proba and request.interval is not None:
        raise InputError("--proba is for classifiers and --interval for regressions: give one.")
    model = open_model(model_path, data_paths, request, out)
    threads = thread_count(request.threads)
    if request.interval is None:
        predict = predictor(model, proba, threads)
    else:
        predict = interval_predictor(model, request.interval, threads)
    answer_rows(model, data_paths, request, out, lambda _, rows: predict(rows))
