from typing import Any

import click

from dbncli.cli import options


@click.command("score")
@options.model
@options.data
@options.row_output
@options.keep
@options.on_error
@options.reading
@options.memory()
@options.threads
@options.quiet
def command(model_path: str, data_paths: list[str], **given: Any) -> None:
    """Write a score for each row: the lower, the more unusual.

    \b
    Example:
      dbn score model.npz readings.csv --keep time -o scores.csv
    """
    from dbncli.cli.inputs import answer_rows, open_model, stream_rows
    from dbncli.generative.scoring import scorer

    model = open_model(model_path, data_paths, given)
    score = scorer(model, given["threads"])
    answer_rows(
        stream_rows(model, data_paths, given, check_scale=False, any_size=True), score, given
    )
