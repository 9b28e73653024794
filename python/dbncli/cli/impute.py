from typing import Any

import click

from dbncli.cli import options


@click.command("impute")
@options.model
@options.data
@options.row_output
@click.option("--draw", is_flag=True, help="Sample each cell, instead of its mean or mode.")
@options.seed
@options.reading
@options.memory()
@options.threads
@options.quiet
def command(model_path: str, data_paths: list[str], draw: bool, seed: int, **given: Any) -> None:
    """Write the same table with its empty cells filled from the rest of their rows.

    \b
    Example:
      dbn impute model.npz survey.csv -o complete.csv
    """
    from dbncli.cli.inputs import answer_rows, notes, open_model, stream_rows
    from dbncli.generative.imputation import Imputer

    model = open_model(model_path, data_paths, given)
    imputer = Imputer(model, draw, seed, given["threads"])
    answer_rows(stream_rows(model, data_paths, given, gaps_expected=True), imputer, given)
    notes(given)(f"Filled {imputer.filled:,} cells.")
