from typing import Any

import click

from dbncli.cli import options


@click.command("transform")
@options.model
@options.data
@options.row_output
@click.option("--layer", type=int, metavar="N", help="A hidden layer, from 1.  [default: the top]")
@options.keep
@options.on_error
@options.reading
@options.memory()
@options.threads
@options.quiet
def command(model_path: str, data_paths: list[str], layer: int | None, **given: Any) -> None:
    """Write the features that a hidden layer gives each row.

    \b
    Example:
      dbn transform model.npz test.npz --layer 1 -o features.npz
    """
    from dbncli.cli.inputs import answer_rows, open_model, stream_rows
    from dbncli.inference.prediction import transformer

    model = open_model(model_path, data_paths, given)
    transform = transformer(model, layer, given["threads"])
    answer_rows(stream_rows(model, data_paths, given), lambda _, rows: transform(rows), given)
