from typing import Any

import click

from dbncli.cli import options
from dbncli.cli.console import say


@click.command("impute")
@options.model
@options.data
@options.row_output
@click.option("--draw", is_flag=True, help="Sample each cell, instead of its mean or mode.")
@options.seed
@options.reading
@options.threads
@options.quiet
def command(
    model_path: str, data_path: str, draw: bool, seed: int, threads: int, **given: Any
) -> None:
    """Write the same table with its empty cells filled from the rest of their rows.

    \b
    Example:
      dbn impute model.npz survey.csv -o complete.csv
    """
    from dbncli.cli.inputs import open_inputs
    from dbncli.generative.imputation import impute
    from dbncli.results import write_results

    model, data, rows = open_inputs(model_path, data_path, given, gaps_expected=True)
    table, count = impute(model, data, rows, draw, seed, threads)
    write_results(iter([table]), len(data), given["output"], threads, data)
    if not given["quiet"]:
        say(f"Filled {count:,} cells.")
