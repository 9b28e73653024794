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
def command(
    model_path: str, data_path: str, draw: bool, seed: int, threads: int, **given: Any
) -> None:
    """Write the same table with its empty cells filled from the rest of their rows.

    \b
    Example:
      dbn impute model.npz survey.csv -o complete.csv
    """
    from dbncli.cli.inputs import notes, open_model, read_options
    from dbncli.data.read import read_dataset
    from dbncli.generative.imputation import impute
    from dbncli.results import with_inputs, write_results

    model, note = open_model(model_path, data_path, given), notes(given)
    data = read_dataset(data_path, read_options(given, model))
    data, rows = model.accept(data, gaps_expected=True)
    for message in rows.notes:
        note(message)
    table, count = impute(model, data, rows, draw, seed, threads)
    write_results(with_inputs(iter([table]), data), given["output"], threads)
    note(f"Filled {count:,} cells.")
