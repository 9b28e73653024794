import click

from dbncli.cli import options


@click.command("predict")
@options.model
@options.data
@options.row_output
@click.option("--proba", is_flag=True, help="Add a column p_CLASS for each class.")
@options.labels
@options.threads
@options.quiet
def command(
    model_path: str,
    data_path: str,
    output: str,
    proba: bool,
    labels: str | None,
    threads: int,
    quiet: bool,
) -> None:
    """Write a fine-tuned model's prediction for each row.

    \b
    Example:
      dbn predict classifier.npz test.npz --proba -o predictions.csv
    """
    from dbncli.cli.rows import open_row_command
    from dbncli.inference import predict
    from dbncli.results import write_results

    model, data = open_row_command(model_path, data_path, labels, output)
    write_results(predict(model, data, proba, threads), len(data), data.labels, output, threads)
