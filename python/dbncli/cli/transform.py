import click

from dbncli.cli import options


@click.command("transform")
@options.model
@options.data
@options.row_output
@click.option("--layer", type=int, metavar="N", help="A hidden layer, from 1.  [default: the top]")
@options.labels
@options.threads
@options.quiet
def command(
    model_path: str,
    data_path: str,
    output: str,
    layer: int | None,
    labels: str | None,
    threads: int,
    quiet: bool,
) -> None:
    """Write the features that a hidden layer gives each row.

    \b
    Example:
      dbn transform model.npz test.npz --layer 1 -o features.npz
    """
    from dbncli.cli.rows import open_row_command
    from dbncli.inference import transform
    from dbncli.results import write_results

    model, data = open_row_command(model_path, data_path, labels, output)
    write_results(transform(model, data, layer, threads), len(data), data.labels, output, threads)
