from typing import Any

import click

from dbncli.cli import options


@click.command("predict")
@options.model
@options.data
@options.row_output
@click.option("--proba", is_flag=True, help="Add a column p_CLASS for each class.")
@options.keep
@options.reading
@options.threads
@options.quiet
def command(model_path: str, data_path: str, proba: bool, threads: int, **given: Any) -> None:
    """Write a fine-tuned model's prediction for each row.

    \b
    Example:
      dbn predict classifier.npz test.npz --proba -o predictions.csv
    """
    from dbncli.cli.inputs import open_inputs
    from dbncli.inference import predict
    from dbncli.results import write_results

    model, data, rows = open_inputs(model_path, data_path, given)
    write_results(predict(model, rows, proba, threads), len(data), given["output"], threads, data)
