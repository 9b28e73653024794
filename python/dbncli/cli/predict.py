from typing import Any

import click

from dbncli.cli import options


@click.command("predict")
@options.model
@options.data
@options.row_output
@click.option("--proba", is_flag=True, help="Add a column p_CLASS for each class.")
@options.keep
@options.on_error
@options.reading
@options.memory()
@options.threads
@options.quiet
def command(model_path: str, data_paths: list[str], proba: bool, **given: Any) -> None:
    """Write a fine-tuned model's prediction for each row.

    \b
    Example:
      dbn predict classifier.npz test.npz --proba -o predictions.csv
    """
    from dbncli.cli.inputs import answer_rows, open_model, stream_rows
    from dbncli.inference.prediction import predictor

    model = open_model(model_path, data_paths, given)
    predict = predictor(model, proba, given["threads"])
    answer_rows(stream_rows(model, data_paths, given), lambda _, rows: predict(rows), given)
