from typing import Any

import click

from dbncli.cli import options


@click.command("transform")
@options.model
@options.data
@options.row_output
@click.option("--layer", type=int, metavar="N", help="A hidden layer, from 1.  [default: the top]")
@options.keep
@options.reading
@options.threads
@options.quiet
def command(model_path: str, data_path: str, layer: int | None, threads: int, **given: Any) -> None:
    """Write the features that a hidden layer gives each row.

    \b
    Example:
      dbn transform model.npz test.npz --layer 1 -o features.npz
    """
    from dbncli.cli.inputs import open_inputs
    from dbncli.inference import transform
    from dbncli.results import write_results

    model, data, rows = open_inputs(model_path, data_path, given)
    write_results(transform(model, rows, layer, threads), len(data), given["output"], threads, data)
