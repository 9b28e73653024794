from typing import Any

import click

from dbncli.cli import options


@click.command("score")
@options.model
@options.data
@options.row_output
@options.keep
@options.reading
@options.threads
@options.quiet
def command(model_path: str, data_path: str, threads: int, **given: Any) -> None:
    """Write a score for each row: the lower, the more unusual.

    \b
    Example:
      dbn score model.npz readings.csv --keep time -o scores.csv
    """
    from dbncli.cli.inputs import open_inputs
    from dbncli.generative.scoring import score
    from dbncli.results import write_results

    model, data, rows = open_inputs(model_path, data_path, given, check_scale=False)
    write_results(score(model, data, rows, threads), len(data), given["output"], threads, data)
